"""Checks in `tf.debugging`, and the errors that programs catch."""

import tensorflow as tf


def attempt(label, action):
    try:
        action()
    except tf.errors.InvalidArgumentError as error:
        print(label, "failed", "on purpose" if "on purpose" in error.message else "")
    else:
        print(label, "passed")


@tf.function
def entropy(p):
    tf.debugging.assert_rank(p, 1)
    tf.debugging.assert_type(p, tf.float32)
    tf.debugging.assert_non_negative(p, message="on purpose")
    tf.debugging.assert_near(tf.reduce_sum(p), 1.0, atol=1e-5)
    return tf.debugging.check_numerics(-tf.reduce_sum(p * tf.math.log(p)), "on purpose")


print(f"{entropy(tf.constant([0.25, 0.75])):.5f}")
for p in ([0.5, 0.5], [1.5, -0.5], [0.2, 0.2], [1.0, 0.0]):
    attempt(p, lambda p=p: entropy(tf.constant(p)))

x = tf.constant([1, 2, 3])
attempt("equal", lambda: tf.debugging.assert_equal(x, [1, 2, 3]))
attempt("less", lambda: tf.debugging.assert_less(x, 3, message="on purpose"))
attempt("greater", lambda: tf.debugging.assert_greater(x, 1))
attempt("at least", lambda: tf.debugging.assert_greater_equal(x, 1))
attempt("Assert", lambda: tf.Assert(tf.reduce_all(x > 1), ["on purpose", x]))
attempt("gather", lambda: tf.gather(x, [5]))
attempt("matmul", lambda: tf.ones([2, 3]) @ tf.ones([2, 3]))
attempt("add", lambda: tf.ones([2]) + tf.ones([3]))
attempt("dtypes", lambda: tf.ones([2]) + tf.ones([2], tf.int32))
attempt("reshape", lambda: tf.reshape(x, [2, 2]))


@tf.function
def safe_divide(a, b):
    with tf.control_dependencies([tf.debugging.assert_none_equal(b, 0.0)]):
        return a / b


attempt("divide", lambda: safe_divide(tf.constant(1.0), tf.constant(0.0)))

tf.debugging.assert_shapes([(tf.ones([4, 3]), ("N", "D")), (tf.ones([4]), ("N",))])
try:
    tf.debugging.assert_shapes([(tf.ones([4, 3]), ("N", "D")), (tf.ones([5]), ("N",))])
except ValueError:
    print("the batch sizes differ")

iterator = iter(tf.data.Dataset.range(2))
try:
    while True:
        print(iterator.get_next().numpy())
except tf.errors.OutOfRangeError:
    print("the end")

try:
    tf.io.read_file("absent.txt")
except tf.errors.NotFoundError as error:
    print("not found", isinstance(error, tf.errors.OpError), error.error_code)
