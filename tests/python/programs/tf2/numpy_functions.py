"""Calling NumPy and Python from graphs and pipelines."""

import numpy as np
import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec(None, tf.float32)])
def sinh(x):
    return tf.numpy_function(np.sinh, [x], tf.float32)


print(sinh(tf.constant(1.0)).numpy(), sinh(tf.constant([[0.5, 2.0]])).numpy())


def describe(x):
    return np.median(x).astype(np.float32), np.argsort(x).astype(np.int64)


@tf.function
def centred(x):
    median, order = tf.numpy_function(describe, [x], [tf.float32, tf.int64])
    return tf.gather(x, order) - median


for values in ([3.0, 1.0, 2.5], [0.0, -4.0, 9.0]):
    print(centred(tf.constant(values)).numpy())


def log_huber(x, m):
    return x**2 if tf.abs(x).numpy() <= m else m**2 * (1 - 2 * tf.math.log(m) + tf.math.log(x**2))


@tf.function
def slope(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.py_function(func=log_huber, inp=[x, 2.0], Tout=tf.float32)
    return tape.gradient(y, x)


print([f"{slope(tf.constant(x)):.4f}" for x in (1.0, 3.0, -0.5)])

seen = []


@tf.py_function(Tout=[])
def remember(x):
    seen.append(int(x))


@tf.function
def count(n):
    for i in tf.range(n):
        remember(i * i)


count(tf.constant(3))
count(tf.constant(2))
print(seen)


def rotate(image, label):
    rotated = tf.numpy_function(lambda a: np.rot90(a).copy(), [image], tf.float32)
    rotated.set_shape([3, 2])
    return rotated, label


images = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
dataset = tf.data.Dataset.from_tensor_slices((images, [0, 1, 0, 1])).map(rotate).batch(2)
print(dataset.element_spec[0].shape)
for batch, labels in dataset:
    print(batch[:, 0].numpy(), labels.numpy())


class Environment:
    position = 0.0

    def step(self, action):
        self.position += float(action) - 0.25
        return np.array([self.position, 1], np.float32), np.array(self.position > 2, np.int32)


environment = Environment()


@tf.function
def episode(state, limit):
    visited = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
    shape = state.shape
    for t in tf.range(limit):
        action = tf.cast(state[0] < 5, tf.int32)
        state, done = tf.numpy_function(environment.step, [action], [tf.float32, tf.int32])
        state.set_shape(shape)
        visited = visited.write(t, state[0])
        if tf.cast(done, tf.bool):
            break
    return visited.stack()


for _ in range(2):
    environment.position = 0.0
    print(episode(tf.zeros(2), 10).numpy())
