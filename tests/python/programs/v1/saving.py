"""A Saver, restoring into a new graph with and without its code, and a frozen graph."""

import os

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
data = np.float32([[1, 2], [0, -1], [3, 0.5]])


def build():
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    w = tf.get_variable("model/w", initializer=[[0.5], [-0.5]])
    y = tf.nn.sigmoid(tf.matmul(x, w), name="y")
    loss = tf.reduce_mean((y - 0.25) ** 2, name="loss")
    step = tf.train.create_global_step()
    tf.add_to_collection("step", tf.train.AdamOptimizer(0.1).minimize(loss, step, name="train"))
    return x, loss, step


x, loss, step = build()
saver = tf.train.Saver(max_to_keep=2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run("train", {x: data})
        path = saver.save(sess, "checkpoints/model.ckpt", global_step=step)
    print(path, saver.last_checkpoints, f"{sess.run(loss, {x: data}):.5f}")
    frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph.as_graph_def(), ["y"])
    with tf.gfile.GFile("frozen.pb", "wb") as file:
        file.write(frozen.SerializeToString())

latest = tf.train.latest_checkpoint("checkpoints")
print(int(os.path.basename(latest).split("-")[1]), tf.train.list_variables(latest))
print(tf.train.NewCheckpointReader(latest).get_tensor("model/w/Adam"))

with tf.Graph().as_default(), tf.Session() as sess:
    x, loss, step = build()
    tf.train.Saver().restore(
        sess, tf.train.get_checkpoint_state("checkpoints").model_checkpoint_path
    )
    sess.run("train", {x: data})
    print(sess.run([step, loss], {x: data}))

with tf.Session(graph=tf.Graph()) as sess:
    tf.train.import_meta_graph(latest + ".meta").restore(sess, latest)
    sess.run(tf.get_collection("step")[0], {"x:0": data})
    print(
        sess.run(
            [tf.train.get_global_step(), sess.graph.get_tensor_by_name("loss:0")], {"x:0": data}
        )
    )

with tf.Graph().as_default() as graph:
    renamed = tf.Variable(tf.zeros([2, 1]), name="renamed")
    copy = tf.get_variable("copy/w", [2, 1])
    tf.train.init_from_checkpoint("checkpoints", {"model/": "copy/"})
    loader = tf.train.Saver({"model/w": renamed})
    graph_def = tf.GraphDef()
    with tf.gfile.GFile("frozen.pb", "rb") as file:
        graph_def.ParseFromString(file.read())
    tf.import_graph_def(graph_def, name="prefix")
    (mapped,) = tf.import_graph_def(graph_def, {"x:0": tf.transpose(renamed)}, ["y:0"])
with tf.Session(graph=graph) as sess:
    loader.restore(sess, latest)
    sess.run(copy.initializer)
    print(copy.eval())
    print(sess.run("prefix/y:0", {"prefix/x:0": data}), mapped.name, mapped.eval())
