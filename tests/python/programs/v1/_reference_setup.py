"""Gives TensorFlow the names that it has dropped, written with those that it still has."""

import inspect
import types

import tensorflow.compat.v1 as tf


def rnn_decoder(inputs, state, cell, loop_function=None):
    outputs = []
    with tf.variable_scope("rnn_decoder"):
        for i, given in enumerate(inputs):
            fed = loop_function(outputs[-1], i) if loop_function and outputs else given
            output, state = cell(fed, state)
            outputs.append(output)
    return outputs, state


def call(function, **offered):
    wanted = inspect.signature(function).parameters
    return function(**{name: value for name, value in offered.items() if name in wanted})


class Estimator:
    def __init__(self, model_fn, model_dir, config, params):
        self.model_fn, self.folder, self.config, self.params = model_fn, model_dir, config, params

    def build(self, input_fn, mode):
        tf.train.create_global_step()
        dataset = call(input_fn, params=self.params, mode=mode)
        element = tf.data.make_one_shot_iterator(dataset).get_next()
        features, labels = element if isinstance(element, tuple) else (element, None)
        return call(self.model_fn, features=features, labels=labels, mode=mode, params=self.params)

    def restored(self, hooks):
        creator = tf.train.ChiefSessionCreator(checkpoint_dir=self.folder)
        return tf.train.MonitoredSession(creator, hooks)

    def train(self, input_fn, steps=None, max_steps=None, listeners=()):
        with tf.Graph().as_default():
            spec = self.build(input_fn, "train")
            every = self.config.save_checkpoints_steps
            saving = tf.train.CheckpointSaverHook(
                self.folder, save_steps=every, scaffold=spec.scaffold, listeners=list(listeners)
            )
            creator = tf.train.ChiefSessionCreator(spec.scaffold, checkpoint_dir=self.folder)
            hooks = [tf.train.StopAtStepHook(steps, max_steps), saving]
            with tf.train.MonitoredSession(creator, hooks) as session:
                while not session.should_stop():
                    session.run(spec.train_op)

    def evaluate(self, input_fn, steps=10**9, hooks=()):
        with tf.Graph().as_default():
            spec = self.build(input_fn, "eval")
            metrics = spec.eval_metric_ops | {"loss": tf.metrics.mean(spec.loss)}
            values = {key: value for key, (value, _) in metrics.items()}
            final = tf.train.FinalOpsHook(values | {"global_step": tf.train.get_global_step()})
            with self.restored([*hooks, final]) as session:
                for _ in range(steps):
                    session.run([update for _, update in metrics.values()])
            return final.final_ops_values

    def predict(self, input_fn):
        rows = []
        with tf.Graph().as_default():
            predictions = self.build(input_fn, "infer").predictions
            with self.restored([]) as session:
                while True:
                    batch = session.run(predictions)
                    for row in zip(*batch.values(), strict=True):
                        rows.append(dict(zip(batch, row, strict=True)))
        return rows

    def get_variable_names(self):
        return [name for name, _ in tf.train.list_variables(self.folder)]

    def get_variable_value(self, name):
        return tf.train.load_variable(self.folder, name)


def train_and_evaluate(estimator, train, evaluation):
    results = []

    class Evaluator(tf.train.CheckpointSaverListener):
        has_trained = False

        def after_save(self, session, step):
            if self.has_trained:
                results.append(
                    estimator.evaluate(evaluation.fn, evaluation.steps, evaluation.hooks)
                )
            self.has_trained = True

    estimator.train(train.fn, max_steps=train.max_steps, listeners=[Evaluator()])
    return results[-1], []


def specification(fn, **fields):
    return types.SimpleNamespace(fn=fn, **fields)


tf.pack, tf.unpack = tf.stack, tf.unstack
tf.scalar_summary, tf.histogram_summary = tf.summary.scalar, tf.summary.histogram
tf.merge_summary, tf.train.SummaryWriter = tf.summary.merge, tf.summary.FileWriter
tf.nn.seq2seq = types.SimpleNamespace(rnn_decoder=rnn_decoder)
tf.estimator = types.SimpleNamespace(
    Estimator=Estimator,
    EstimatorSpec=specification,
    EvalSpec=specification,
    ModeKeys=types.SimpleNamespace(TRAIN="train", EVAL="eval", PREDICT="infer"),
    RunConfig=types.SimpleNamespace,
    TrainSpec=specification,
    train_and_evaluate=train_and_evaluate,
)
