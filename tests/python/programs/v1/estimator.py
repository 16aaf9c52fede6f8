"""A custom estimator with a scaffold and a table, trained and evaluated in turns."""

import numpy as np
import tensorflow.compat.v1 as tf

rng = np.random.default_rng(8)
x = rng.normal(size=(30, 4)).astype("float32")
names = np.array(["low", "high"])[(x[:, 0] > x[:, 1]).astype(int)]
first_kernel = rng.normal(0, 0.5, (4, 2)).astype("float32")


def input_fn(params, mode):
    data = tf.data.Dataset.from_tensor_slices(({"x": x}, names)).batch(params["batch"])
    return data.repeat() if mode == tf.estimator.ModeKeys.TRAIN else data


def model_fn(features, labels, mode, params):
    layer = tf.layers.Dense(2)
    logits = layer(features["x"])
    classes = tf.argmax(logits, 1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        predictions = {"class": classes, "probabilities": tf.nn.softmax(logits)}
        return tf.estimator.EstimatorSpec(mode, predictions=predictions)

    keys = tf.lookup.KeyValueTensorInitializer(["low", "high"], tf.constant([0, 1], tf.int64))
    labels = tf.lookup.StaticHashTable(keys, -1).lookup(labels)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {"accuracy": tf.metrics.accuracy(labels, classes)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    train_op = tf.train.AdamOptimizer(params["rate"]).minimize(loss, tf.train.get_global_step())
    scaffold = tf.train.Scaffold(
        init_fn=lambda _, session: layer.kernel.load(first_kernel, session)
    )
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, scaffold=scaffold)


class Announce(tf.train.SessionRunHook):
    def begin(self):
        self._step = tf.train.get_global_step()

    def end(self, session):
        print("evaluated at", session.run(self._step))


config = tf.estimator.RunConfig(save_checkpoints_steps=4)
model = tf.estimator.Estimator(model_fn, "model", config, params={"batch": 8, "rate": 0.1})
model.train(input_fn, steps=3)
print(sorted((key, round(float(value), 5)) for key, value in model.evaluate(input_fn).items()))

result, _ = tf.estimator.train_and_evaluate(
    model,
    tf.estimator.TrainSpec(input_fn, max_steps=13),
    tf.estimator.EvalSpec(input_fn, steps=3, hooks=[Announce()], throttle_secs=0),
)
print(result["global_step"], f"{result['loss']:.5f} {result['accuracy']:.5f}")
print(model.get_variable_names(), model.get_variable_value("dense/bias"))
for row in model.predict(lambda: tf.data.Dataset.from_tensor_slices({"x": x[:3]}).batch(2)):
    print(row["class"], row["probabilities"])
