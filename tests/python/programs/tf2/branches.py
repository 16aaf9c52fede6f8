"""Python's `if` on tensors."""

import sys

import tensorflow as tf


@tf.function
def fizzbuzz(n):
    for i in tf.range(1, n + 1):
        if i % 15 == 0:
            tf.print("fizzbuzz", output_stream=sys.stdout)
        elif i % 3 == 0:
            tf.print("fizz", output_stream=sys.stdout)
        elif i % 5 == 0:
            tf.print("buzz", output_stream=sys.stdout)
        else:
            tf.print(i, output_stream=sys.stdout)


fizzbuzz(tf.constant(15))


def huber(error, delta=1.0):
    if tf.abs(error) <= delta:
        return 0.5 * error**2
    return delta * (tf.abs(error) - 0.5 * delta)


@tf.function
def loss_and_slope(error):
    with tf.GradientTape() as tape:
        tape.watch(error)
        loss = huber(error)
    return loss, tape.gradient(loss, error)


for value in (0.5, -3.0):
    print([f"{x:.4f}" for x in loss_and_slope(tf.constant(value))])


@tf.function
def classify(x, y):
    if x > 0 and not y > 0:
        label = "fourth"
    elif x > 0 or y > 0:
        label = "upper"
    else:
        label = "third"
    sign = 1 if x * y > 0 else -1
    return label, sign


for point in ((1.0, -1.0), (1.0, 1.0), (-1.0, -2.0)):
    label, sign = classify(*map(tf.constant, point))
    print(label.numpy().decode(), sign.numpy())

best = tf.Variable(float("inf"))
waited = tf.Variable(0)


@tf.function
def track(loss):
    if loss < best:
        best.assign(loss)
        waited.assign(0)
    else:
        waited.assign_add(1)
    return waited >= 2


print([bool(track(tf.constant(x))) for x in (3.0, 2.0, 2.5, 2.2, 1.0)], best.numpy())


@tf.function
def partly_defined(x):
    if x > 0:
        y = x
    return y


try:
    partly_defined(tf.constant(1))
except ValueError:
    print("y needs a value in both branches")
