"""Python's `for` and `while` on tensors, with `break`, `continue` and gradients."""

import tensorflow as tf


@tf.function
def collatz_steps(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


print([int(collatz_steps(tf.constant(n))) for n in (1, 6, 27)])


@tf.function
def square_root(a):
    x = a
    for _ in tf.range(50):
        better = (x + a / x) / 2
        if tf.abs(better - x) < 1e-6:
            break
        x = better
    return x


a = tf.constant(10.0)
with tf.GradientTape() as tape:
    tape.watch(a)
    root = square_root(a)
print(f"{root:.5f} {tape.gradient(root, a):.5f}")


@tf.function
def sum_even(items):
    total = 0
    for item in items:
        if item % 2 > 0:
            continue
        total += item
    return total


print(sum_even(tf.constant([10, 12, 15, 20])).numpy())


@tf.function
def fibonacci(n):
    numbers = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
    a, b = 0, 1
    for i in range(n):
        numbers = numbers.write(i, a)
        a, b = b, a + b
    return numbers.stack()


print(fibonacci(5).numpy(), fibonacci(tf.constant(10)).numpy())


@tf.function
def shrink(x):
    while tf.reduce_sum(x) > 1:
        x = tf.tanh(x)
    return x


print(shrink(tf.constant([0.9, 0.5, 0.7, 0.2])).numpy())


@tf.function
def primes_below(limit):
    found = tf.zeros([0], tf.int32)
    for n in tf.range(2, limit):
        tf.autograph.experimental.set_loop_options(
            shape_invariants=[(found, tf.TensorShape([None]))]
        )
        if tf.reduce_all(n % found != 0):
            found = tf.concat([found, [n]], axis=0)
    return found


print(primes_below(tf.constant(30)).numpy())


@tf.function(input_signature=[tf.TensorSpec([None, None], tf.float32)])
def lower_triangle_sum(matrix):
    total = tf.constant(0.0)
    for i in tf.range(len(matrix)):
        for j in tf.range(i + 1):
            total += matrix[i, j] * float(j + 1)
    return total


print(lower_triangle_sum(tf.reshape(tf.range(16.0), [4, 4])).numpy())
