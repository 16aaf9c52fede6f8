"""A module, a tape and updates by hand."""

import numpy as np
import tensorflow as tf

x = tf.linspace(-2.0, 2.0, 201)
y = x * 3.0 + 2.0 + np.random.default_rng(0).normal(size=201).astype(np.float32)


class Line(tf.Module):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.w = tf.Variable(5.0)
        self.b = tf.Variable(0.0)

    def __call__(self, x):
        return self.w * x + self.b


def loss(target, predicted):
    return tf.reduce_mean(tf.square(target - predicted))


def train(model, x, y, learning_rate):
    with tf.GradientTape() as tape:
        current = loss(y, model(x))
    dw, db = tape.gradient(current, [model.w, model.b])
    model.w.assign_sub(learning_rate * dw)
    model.b.assign_sub(learning_rate * db)


model = Line()
for epoch in range(10):
    train(model, x, y, learning_rate=0.1)
    print(f"{epoch}: w={model.w.numpy():.5f} b={model.b.numpy():.5f} {loss(y, model(x)):.5f}")
