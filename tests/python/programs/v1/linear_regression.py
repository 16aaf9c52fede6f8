"""The first program of many tutorials: placeholders without shapes, fed numbers and then arrays."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

rng = np.random.default_rng(0)
train_x = rng.uniform(0, 4, 12)
train_y = 1.5 * train_x - 0.7 + rng.normal(0, 0.1, 12)

X = tf.placeholder("float")
Y = tf.placeholder("float")
W = tf.Variable(0.3, name="weight")
b = tf.Variable(-0.1, name="bias")
prediction = tf.add(tf.multiply(X, W), b)
cost = tf.reduce_sum(tf.pow(prediction - Y, 2)) / (2 * len(train_x))
optimizer = tf.train.GradientDescentOptimizer(0.1).minimize(cost)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for epoch in range(5):
        for x, y in zip(train_x, train_y, strict=True):
            sess.run(optimizer, feed_dict={X: x, Y: y})
        c = sess.run(cost, feed_dict={X: train_x, Y: train_y})
        print(f"epoch {epoch} cost {c:.5f} W {sess.run(W):.5f} b {b.eval():.5f}")
    print(optimizer.run({X: train_x, Y: train_y}), W.name, X.name, Y.name, X.shape)
    print(prediction.eval({X: [[1.0, 2.0], [3.0, 4.0]]}))
