"""An adversarial pair, whose discriminator is built twice and shares its variables by scope."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
rng = np.random.default_rng(2)


def start(shape, dtype=None, partition_info=None):
    return tf.constant(np.sin(np.arange(np.prod(shape)) + 1.0).reshape(shape) / 2, tf.float32)


def generator(z):
    with tf.variable_scope("generator", initializer=start):
        hidden = tf.layers.dense(z, 6, activation=tf.nn.tanh)
        return tf.layers.dense(hidden, 2)


def discriminator(x, reuse=False):
    with tf.variable_scope("discriminator", reuse=reuse, initializer=start):
        hidden = tf.layers.dense(x, 5, tf.nn.leaky_relu, kernel_regularizer=tf.nn.l2_loss)
        w = tf.get_variable("w", [5, 1])
        return tf.matmul(hidden, w) + tf.get_variable("b", [], initializer=tf.zeros_initializer())


real = tf.placeholder(tf.float32, [None, 2], name="real")
noise = tf.placeholder(tf.float32, [None, 3], name="noise")
real_logits = discriminator(real)
fake_logits = discriminator(generator(noise), reuse=True)

d_loss = tf.losses.sigmoid_cross_entropy(
    tf.ones_like(real_logits), real_logits, label_smoothing=0.1
)
d_loss += tf.losses.sigmoid_cross_entropy(tf.zeros_like(fake_logits), fake_logits)
d_loss += 0.01 * tf.losses.get_regularization_loss("discriminator")
g_loss = tf.losses.sigmoid_cross_entropy(tf.ones_like(fake_logits), fake_logits)

d_vars = tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope="discriminator")
g_vars = [v for v in tf.trainable_variables() if v not in d_vars]
d_step = tf.train.RMSPropOptimizer(0.01, momentum=0.5).minimize(d_loss, var_list=d_vars)
g_step = tf.train.MomentumOptimizer(0.05, 0.9, use_nesterov=True).minimize(g_loss, var_list=g_vars)
print([v.op.name for v in tf.global_variables()])


def scale(x):
    with tf.variable_scope("shared", reuse=tf.AUTO_REUSE) as scope:
        print(scope.name, scope.reuse == tf.AUTO_REUSE)
        return x * tf.get_variable("factor", initializer=3.0)


twice = scale(scale(tf.constant(1.0)))
shift = tf.make_template("shift", lambda x: x + tf.get_variable("by", initializer=[1.0, 2.0]))
shifted = shift(shift(real))
with tf.variable_scope("generator") as scope:
    scope.reuse_variables()
    print(tf.get_variable("dense/kernel") is g_vars[0], shift.variables[0].name)
try:
    discriminator(real)
except ValueError as error:
    print("already exists" in str(error))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(6):
        feed = {"real:0": rng.normal(2, 1, (8, 2)), noise: rng.normal(size=(8, 3))}
        _, d = sess.run([d_step, d_loss], feed)
        _, g = sess.run([g_step, g_loss], {noise: feed[noise]})
        print(f"{d:.5f} {g:.5f}")
    print(sess.run({"twice": twice, "shifted": shifted}, {real: [[0.5, 0.5]]}))
