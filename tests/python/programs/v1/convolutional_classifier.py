"""Deep MNIST for experts, on small images: raw ops, an interactive session, and `keep_prob`."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
tf.app.flags.DEFINE_float("rate", 1e-2, "The learning rate.")
rng = np.random.default_rng(1)
images = rng.normal(size=(24, 64)).astype("float32")
labels = np.eye(3)[rng.integers(0, 3, 24)]


def weight_variable(shape):
    return tf.Variable(rng.normal(0, 0.2, shape).astype("float32"))


def bias_variable(shape):
    return tf.Variable(tf.constant(0.1, shape=shape))


sess = tf.InteractiveSession()
x = tf.placeholder(tf.float32, shape=[None, 64])
y_ = tf.placeholder(tf.float32, shape=[None, 3])
keep_prob = tf.placeholder(tf.float32)

with tf.name_scope("conv"):
    x_image = tf.reshape(x, [-1, 8, 8, 1])
    convolved = tf.nn.conv2d(x_image, weight_variable([3, 3, 1, 4]), [1, 1, 1, 1], padding="SAME")
    hidden = tf.nn.relu(convolved + bias_variable([4]))
    pooled = tf.nn.max_pool(hidden, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
with tf.name_scope("fc"):
    flat = tf.nn.dropout(tf.reshape(pooled, [-1, 64]), keep_prob)
    logits = tf.nn.xw_plus_b(flat, weight_variable([64, 3]), bias_variable([3]))

cross_entropy = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=y_, logits=logits))
by_hand = tf.reduce_mean(-tf.reduce_sum(y_ * tf.log(tf.nn.softmax(logits)), reduction_indices=[1]))
train_step = tf.train.AdamOptimizer(tf.app.flags.FLAGS.rate).minimize(cross_entropy)
correct = tf.equal(tf.argmax(logits, 1), tf.argmax(y_, 1))
accuracy = tf.reduce_mean(tf.cast(correct, tf.float32))
tf.global_variables_initializer().run()

for step in range(12):
    batch = slice(step % 3 * 8, step % 3 * 8 + 8)
    train_step.run(feed_dict={x: images[batch], y_: labels[batch], keep_prob: 1.0})
    if step % 4 == 3:
        everything = {x: images, y_: labels, keep_prob: 1.0}
        print(step, *(f"{v:.5f}" for v in sess.run([cross_entropy, by_hand, accuracy], everything)))
print([variable.name for variable in tf.global_variables()])
print(pooled.get_shape().as_list(), tf.get_default_session() is sess)
print(pooled.get_shape()[3].value, pooled.shape[0].value, x.op.type, hidden.name)
for method in (tf.image.ResizeMethod.BILINEAR, tf.image.ResizeMethod.NEAREST_NEIGHBOR):
    for align_corners in (False, True):
        resized = tf.image.resize_images(x_image, [3, 11], method, align_corners)
        print(resized.eval({x: images})[0, 2, :, 0])
sess.close()
