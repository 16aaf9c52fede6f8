"""What runs and what does not: assignments, dependencies, branches, loops and feeds."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

counter = tf.Variable(0, name="counter")
total = tf.get_variable("total", [2], initializer=tf.constant_initializer([1.0, 2.0]))
doubled = tf.Variable(total.initialized_value() * 2)
x = tf.placeholder(tf.float32, [2], name="x")
flag = tf.placeholder_with_default(False, [])

increment = tf.assign_add(counter, 1)
with tf.control_dependencies([increment]):
    counted = tf.identity(x)
    with tf.control_dependencies(None):
        uncounted = tf.identity(x)
accumulate = tf.group(total.assign_add(x), increment)
chosen = tf.cond(flag, lambda: tf.assign(total, -total), lambda: tf.identity(total))
_, power = tf.while_loop(lambda i, p: i < counter, lambda i, p: (i + 1, p * x), [0, tf.ones(2)])
with tf.control_dependencies([tf.assert_positive(x)]):
    printed = tf.print("x is", x, output_stream=sys.stdout)
with tf.control_dependencies([printed]):
    logarithm = tf.log(x)
constant = tf.constant(2.0)
shapeless = tf.placeholder(tf.float32)
scaled = tf.cond(flag, lambda: shapeless * 2, lambda: shapeless - 1)
product = tf.multiply(constant + 1, 4.0, name="product")


def count_twice(i):
    with tf.control_dependencies([tf.assign_add(counter, 2)]):
        return i + 1


with tf.Session() as sess:
    try:
        sess.run(counter)
    except tf.errors.FailedPreconditionError:
        print(sorted(sess.run(tf.report_uninitialized_variables())))
    sess.run(tf.global_variables_initializer())
    feed = {x: [2.0, 3.0]}
    print(sess.run(uncounted, feed), counter.eval(), doubled.eval())
    print(sess.run([counted, counted], feed), counter.eval())
    print(sess.run(accumulate, feed), sess.run((counter, total)))
    print(chosen.eval(), chosen.eval({flag: True}), total.eval())
    print(power.eval(feed), tf.gradients(power, x)[0].eval(feed))
    print(logarithm.eval(feed))
    try:
        logarithm.eval({x: [-1.0, 1.0]})
    except tf.errors.InvalidArgumentError:
        print("refused")
    try:
        sess.run(counted)
    except tf.errors.InvalidArgumentError as error:
        print("You must feed a value" in error.message)
    print(sess.run("product:0"), sess.run(product, {constant: 5.0}))
    counter.load(10)
    print(tf.while_loop(lambda i: i < 3, count_twice, [0]).eval(), counter.eval())
    print(scaled.eval({shapeless: [[1, 2]]}), scaled.eval({shapeless: 4, flag: True}))
    total.load(np.array([7.0, 8.0]))
    print(sess.run(tf.scatter_add(total, [1], [0.5])))

with tf.Session() as other:
    other.run(counter.initializer)
    print(other.run(increment), other.run(tf.is_variable_initialized(total)))
