"""A decoder that reads its own outputs, written with `raw_rnn` and with `rnn_decoder`."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
rng = np.random.default_rng(6)

inputs = tf.placeholder(tf.float32, [None, None, 3])
lengths = tf.placeholder(tf.int32, [None])
batch = tf.shape(inputs)[1]
inputs_ta = tf.TensorArray(tf.float32, size=tf.shape(inputs)[0]).unstack(inputs)
cell = tf.nn.rnn_cell.LSTMCell(3)


def loop_fn(time, cell_output, cell_state, loop_state):
    state = cell.zero_state(batch, tf.float32) if cell_output is None else cell_state
    finished = time >= lengths
    next_input = tf.cond(
        tf.reduce_all(finished), lambda: tf.zeros([batch, 3]), lambda: inputs_ta.read(time)
    )
    if cell_output is None:
        return finished, next_input, state, None, tf.constant(0.0)
    total = loop_state + tf.reduce_sum(cell_output)
    return finished, next_input + cell_output, state, cell_output, total


emitted, final_state, total = tf.nn.raw_rnn(cell, loop_fn)
outputs = emitted.stack()

embedding = tf.get_variable("embedding", [5, 2])
projection = tf.get_variable("projection", [4, 5])
targets = [tf.constant(step) for step in ([1, 2], [3, 0], [4, 4])]
given = [tf.nn.embedding_lookup(embedding, step) for step in targets]
gru = tf.nn.rnn_cell.GRUCell(4)


def feed_previous(previous, _):
    return tf.nn.embedding_lookup(embedding, tf.argmax(tf.matmul(previous, projection), 1))


with tf.variable_scope("decoder"):
    taught, _ = tf.nn.seq2seq.rnn_decoder(given, gru.zero_state(2, tf.float32), gru)
with tf.variable_scope("decoder", reuse=True):
    free, _ = tf.nn.seq2seq.rnn_decoder(given, gru.zero_state(2, tf.float32), gru, feed_previous)
logits = tf.matmul(tf.pack(taught), projection)
loss = tf.reduce_mean(outputs**2) + tf.losses.sparse_softmax_cross_entropy(tf.pack(targets), logits)
train_op = tf.train.AdagradOptimizer(0.2).minimize(loss)
print([variable.name for variable in tf.trainable_variables()])

with tf.Session() as sess:
    sess.run(tf.initialize_all_variables())
    sess.run([v.assign(rng.normal(0, 0.6, v.shape.as_list())) for v in tf.trainable_variables()])
    feed = {inputs: rng.normal(size=(4, 2, 3)), lengths: [2, 3]}
    for _ in range(3):
        print(f"{sess.run([loss, train_op], feed)[0]:.5f}")
    print(sess.run([outputs, final_state.h, total], feed))
    print(sess.run(tf.unpack(free[-1])))
