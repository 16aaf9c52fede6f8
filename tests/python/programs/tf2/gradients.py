"""Tapes: higher orders, Jacobians and custom rules."""

import tensorflow as tf

x = tf.Variable([0.5, -1.0, 2.0])
with tf.GradientTape() as outer:
    with tf.GradientTape() as inner:
        y = tf.reduce_sum(x**3 * tf.roll(x, 1, 0))
    gradient = inner.gradient(y, x)
print(gradient.numpy(), outer.jacobian(gradient, x).numpy())

with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
    tape.watch(x)
    a = tf.sin(x)
    with tape.stop_recording():
        b = tf.cos(x)
    c = a * b + tf.stop_gradient(a) * x
print(tape.gradient(c, x).numpy(), tape.gradient(b, x), len(tape.watched_variables()))
print(tape.gradient(b, x, unconnected_gradients=tf.UnconnectedGradients.ZERO).numpy())


@tf.custom_gradient
def clip_gradient(y):
    def backward(upstream):
        return tf.clip_by_norm(upstream, 0.5)

    return y, backward


@tf.function
def clipped_slope(v):
    with tf.GradientTape() as tape:
        output = tf.reduce_sum(clip_gradient(v * v) * 10)
    return tape.gradient(output, v)


print(clipped_slope(x).numpy())

batch = tf.reshape(tf.linspace(-1.0, 1.0, 6), [2, 3])
with tf.GradientTape() as tape:
    tape.watch(batch)
    probabilities = tf.nn.softmax(batch * x)
print(tape.batch_jacobian(probabilities, batch).numpy())


def example_gradient(row):
    with tf.GradientTape() as tape:
        loss = tf.tensordot(row, x, 1) ** 2
    return tape.gradient(loss, x)


print(tf.vectorized_map(example_gradient, batch).numpy())


@tf.function
def newton(guess):
    for _ in tf.range(8):
        with tf.GradientTape() as tape:
            tape.watch(guess)
            residual = tf.cos(guess) - guess
        guess -= residual / tape.gradient(residual, guess)
    return guess


print(f"{newton(tf.constant(1.0)):.6f}")
