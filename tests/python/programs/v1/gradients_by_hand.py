"""`tf.gradients`, clipping, schedules, moving averages, and every optimizer on an embedding."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
rng = np.random.default_rng(3)

a = tf.constant(1.5)
b = 2 * a**2
unused = tf.Variable(1.0)
first = tf.gradients(a * b, [a, b, unused])
second = tf.gradients(first[0], a)
stopped = tf.gradients(a + b, [a, b], stop_gradients=[b])
with tf.Session() as sess:
    print(first[2], sess.run([first[:2], second]), sess.run(stopped))

start = rng.normal(size=(5, 3)).astype("float32")
for make in (
    lambda rate: tf.train.GradientDescentOptimizer(rate),
    lambda rate: tf.train.MomentumOptimizer(rate, momentum=0.9),
    lambda rate: tf.train.AdamOptimizer(rate, beta1=0.8),
    lambda rate: tf.train.RMSPropOptimizer(rate, centered=True),
    lambda rate: tf.train.AdagradOptimizer(rate),
    lambda rate: tf.train.AdadeltaOptimizer(rate * 50),
    lambda rate: tf.train.FtrlOptimizer(rate, l1_regularization_strength=0.01),
):
    tf.reset_default_graph()
    table = tf.get_variable("table", initializer=start)
    head = tf.get_variable("head", initializer=np.float32([1, -1, 0.5]))
    ids = tf.placeholder(tf.int32, [None])
    loss = tf.reduce_mean(tf.square(tf.nn.embedding_lookup(table, ids) * head - 1))

    step = tf.train.get_or_create_global_step()
    rate = tf.train.exponential_decay(0.1, step, decay_steps=2, decay_rate=0.5, staircase=True)
    optimizer = make(rate)
    gradients, variables = zip(*optimizer.compute_gradients(loss), strict=True)
    gradients = [gradients[0], tf.clip_by_norm(gradients[1], 0.5)]
    update = optimizer.apply_gradients(zip(gradients, variables, strict=True), global_step=step)
    averages = tf.train.ExponentialMovingAverage(0.9, step)
    with tf.control_dependencies([update]):
        train = averages.apply([head])

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for rows in ([0, 1, 1], [2, 0], [4, 1, 3], [0], [2, 2]):
            sess.run(train, {ids: rows})
        print(optimizer.get_name(), optimizer.get_slot_names(), tf.train.global_step(sess, step))
        print(sess.run([rate, tf.reduce_sum(table, 1), head, averages.average(head)]))

tf.get_collection_ref(tf.GraphKeys.TRAINABLE_VARIABLES).remove(table)
go = tf.placeholder(tf.bool, [])
maybe = tf.cond(go, lambda: tf.train.AdamOptimizer(0.5).minimize(loss), tf.no_op)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for value in (False, True):
        sess.run(maybe, {go: value, ids: [1]})
        print(sess.run([head, table[1]]))

step = tf.placeholder(tf.int64, [])
rates = [
    tf.train.piecewise_constant(step, [3, 8], [1.0, 0.5, 0.1]),
    tf.train.polynomial_decay(0.5, step, 10, 0.01, power=2),
    tf.train.natural_exp_decay(0.5, step, 4, 0.3),
    tf.train.inverse_time_decay(0.5, step, 4, 0.3),
    tf.train.cosine_decay(0.5, step, 10, alpha=0.1),
]
with tf.Session() as sess:
    for value in (0, 3, 7, 12):
        print(*(f"{rate:.5f}" for rate in sess.run(rates, {step: value})))
