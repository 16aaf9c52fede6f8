"""`tf.layers` with update ops, weighted losses, streaming metrics, and iterators that are fed."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
rng = np.random.default_rng(4)
images = rng.normal(1, 2, (20, 6, 6, 2)).astype("float32")
classes = rng.integers(0, 2, 20)

all_images = tf.placeholder(tf.float32, [None, 6, 6, 2])
all_classes = tf.placeholder(tf.int64, [None])
batch_size = tf.placeholder(tf.int64, [])
training = tf.placeholder(tf.bool, name="training")
dataset = tf.data.Dataset.from_tensor_slices((all_images, all_classes))
iterator = dataset.map(lambda x, y: (x / 2, y)).batch(batch_size).make_initializable_iterator()
x, y = iterator.get_next()

net = tf.layers.conv2d(x, 4, 3, padding="same", use_bias=False, name="conv")
net = tf.nn.relu(tf.layers.batch_normalization(net, momentum=0.8, training=training))
net = tf.layers.flatten(tf.layers.max_pooling2d(net, 2, 2))
net = tf.layers.batch_normalization(tf.layers.dense(net, 5, use_bias=False), training=training)
logits = tf.layers.Dense(2, name="logits")(tf.layers.dropout(net, 0.0, training=training))
probability = tf.nn.softmax(logits)[:, 1]

tf.losses.sparse_softmax_cross_entropy(y, logits, weights=tf.to_float(y) + 0.5)
tf.losses.huber_loss(y, probability, delta=0.3, reduction=tf.losses.Reduction.MEAN)
loss = tf.losses.get_total_loss()
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

predicted = tf.argmax(logits, axis=1)
metrics = {
    "accuracy": tf.metrics.accuracy(y, predicted),
    "auc": tf.metrics.auc(y, probability),
    "error": tf.metrics.root_mean_squared_error(tf.to_float(y), probability),
    "iou": tf.metrics.mean_iou(y, predicted, 2),
    "loss": tf.metrics.mean(loss),
    "precision": tf.metrics.precision(y, predicted),
    "recall": tf.metrics.recall(y, predicted),
}
print([variable.name for variable in tf.global_variables()], len(tf.local_variables()))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for variable in tf.trainable_variables():
        variable.load(rng.normal(0, 0.4, variable.shape.as_list()), sess)
    for epoch in range(3):
        for fetch, size in ((train_op, 8), ([update for _, update in metrics.values()], 7)):
            sess.run(tf.local_variables_initializer())
            sess.run(
                iterator.initializer, {all_images: images, all_classes: classes, batch_size: size}
            )
            try:
                while True:
                    sess.run(fetch, {training: fetch is train_op})
            except tf.errors.OutOfRangeError:
                pass
        print(epoch, *(f"{name} {sess.run(value):.4f}" for name, (value, _) in metrics.items()))
    print(sess.run(tf.global_variables(".*moving")))
