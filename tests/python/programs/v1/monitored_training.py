"""A monitored session with hooks of one's own, which resumes, and iterators that share a model."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()


class LossHook(tf.train.SessionRunHook):
    def __init__(self, loss):
        self._loss = loss

    def begin(self):
        self._seen = []

    def before_run(self, run_context):
        return tf.train.SessionRunArgs({"loss": self._loss})

    def after_run(self, run_context, run_values):
        self._seen.append(run_values.results["loss"])

    def end(self, session):
        print(np.round(self._seen, 5), session.run(tf.train.get_global_step(session.graph)))


for last_step in (4, 7, 100):
    with tf.Graph().as_default():
        rows = tf.data.Dataset.range(10).map(lambda i: tf.cast(i, tf.float32) / 5).batch(2)
        x = tf.data.make_one_shot_iterator(rows).get_next()
        w = tf.get_variable("w", initializer=0.0)
        loss = tf.losses.mean_squared_error(3 * x, w * x)
        train_op = tf.train.AdamOptimizer(0.2).minimize(loss, tf.train.get_or_create_global_step())
        hooks = [tf.train.StopAtStepHook(last_step=last_step), LossHook(loss)]
        scaffold = tf.train.Scaffold(init_fn=lambda scaffold, session: print("first start"))
        with tf.train.MonitoredTrainingSession(
            checkpoint_dir="run", hooks=hooks, scaffold=scaffold, save_checkpoint_steps=3
        ) as session:
            while not session.should_stop():
                session.run(train_op)
print(tf.train.latest_checkpoint("run"))

small = tf.data.Dataset.from_tensor_slices({"n": [1, 2, 3]}).repeat()
large = tf.data.Dataset.from_tensor_slices({"n": [10, 20]})
handle = tf.placeholder(tf.string, [])
either = tf.data.Iterator.from_string_handle(handle, small.output_types, small.output_shapes)
switched = tf.data.Iterator.from_structure(small.output_types, small.output_shapes)
number, other = either.get_next()["n"], switched.get_next()["n"]
with tf.Session() as sess:
    handles = sess.run([data.make_one_shot_iterator().string_handle() for data in (small, large)])
    print([int(sess.run(number, {handle: handles[i]})) for i in (0, 1, 0, 0, 1, 0)])
    for data in (large, small, large):
        sess.run(switched.make_initializer(data))
        print(sess.run(other), sess.run(other))
