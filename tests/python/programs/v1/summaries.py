"""Logging for TensorBoard, in the present and the oldest spellings, and reading the log back."""

import glob

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

x = tf.placeholder(tf.float32, [None, 4], name="x")
with tf.name_scope("layer"):
    w = tf.Variable(np.linspace(-1, 1, 8, dtype="float32").reshape(4, 2), name="w")
    tf.summary.histogram("weights", w)
    tf.summary.scalar("average", tf.reduce_mean(w))
with tf.name_scope("layer"):
    tf.summary.scalar("average", tf.reduce_mean(x))
loss = tf.reduce_mean(tf.square(tf.matmul(x, w) - 1))
tf.summary.scalar("training loss", loss)
tf.summary.image("input", tf.reshape(x, [-1, 2, 2, 1]), max_outputs=2)
merged = tf.summary.merge_all()
old = tf.merge_summary([tf.scalar_summary("old/loss", loss), tf.histogram_summary("old/x", x)])
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    writer = tf.summary.FileWriter("logs/new", sess.graph)
    old_writer = tf.train.SummaryWriter("logs/old")
    sess.run(tf.global_variables_initializer())
    data = np.arange(12).reshape(3, 4) / 6 - 0.5
    for step in range(3):
        summary, old_summary = sess.run([merged, old], {x: data})
        sess.run(train, {x: data})
        writer.add_summary(summary, step)
        old_writer.add_summary(old_summary, global_step=step)
    writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="reward", simple_value=2.5)]), 7)
    by_hand = tf.Summary()
    by_hand.value.add(tag="length", simple_value=11)
    writer.add_summary(by_hand, 8)
    writer.close()
    old_writer.close()

parsed = tf.Summary.FromString(summary)
print([value.tag for value in parsed.value])
for path in sorted(glob.glob("logs/*/*tfevents*")):
    for event in tf.train.summary_iterator(path):
        for value in event.summary.value:
            if value.HasField("histo"):
                h = value.histo
                print(
                    event.step, value.tag, f"{h.min:.4f} {h.num} {h.sum_squares:.4f}", len(h.bucket)
                )
            elif value.HasField("image"):
                pixels = tf.image.decode_png(value.image.encoded_image_string)
                print(event.step, value.tag, value.image.width, tf.Session().run(pixels).ravel())
            else:
                print(event.step, value.tag, f"{value.simple_value:.5f}")
