"""When a function is traced again: dtypes, shapes, Python arguments and signatures."""

import numpy as np
import tensorflow as tf


@tf.function
def double(a):
    print("tracing for", a.dtype.name, a.shape)
    return a + a


print(double(tf.constant(1)))
print(double(tf.constant(1.5)))
print(double(tf.constant(2.5)))
print(double(tf.constant([1.0, 2.0])))
print(double(np.array([3.0, 4.0], np.float32)))
print(double(tf.constant("ab")))
print(double.experimental_get_tracing_count())


@tf.function(input_signature=(tf.TensorSpec(shape=[None], dtype=tf.int32),))
def next_collatz(x):
    print("tracing for", x.shape)
    return tf.where(x % 2 == 0, x // 2, 3 * x + 1)


print(next_collatz(tf.constant([1, 2])))
print(next_collatz([3, 4, 5, 6]))
for wrong in (tf.constant([[1, 2]]), tf.constant([1.0, 2.0])):
    try:
        next_collatz(wrong)
    except TypeError:
        print("refused", wrong.shape, wrong.dtype.name)


@tf.function
def scale(x, factor=2.0, *, negate=False):
    print("tracing with negate =", negate)
    return -x * factor if negate else x * factor


x = tf.constant([1.0, 2.0])
print(scale(x).numpy(), scale(x, 2.0).numpy(), scale(x=x, factor=2.0).numpy())
print(scale(x, 3.0).numpy(), scale(x, negate=True).numpy())
print(scale(x, tf.constant(4.0)).numpy(), scale(x, tf.constant(5.0)).numpy())


@tf.function(reduce_retracing=True)
def total(x):
    print("tracing for", x.shape)
    return tf.reduce_sum(x)


print([int(total(tf.range(n))) for n in range(2, 7)])

tf.config.run_functions_eagerly(True)
print(double(tf.constant(1)).numpy(), tf.config.functions_run_eagerly())
tf.config.run_functions_eagerly(False)
print(double.python_function(tf.constant(7)).numpy())
