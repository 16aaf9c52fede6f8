"""Stacked, two-way and hand-written cells over padded sequences, with a state that is fed back."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
rng = np.random.default_rng(5)
cells = tf.nn.rnn_cell


class LeakyCell(cells.RNNCell):
    def __init__(self, units):
        super().__init__()
        self._units = units

    @property
    def state_size(self):
        return self._units

    @property
    def output_size(self):
        return self._units

    def call(self, inputs, state):
        both = tf.concat([inputs, state], 1)
        kernel = tf.get_variable("kernel", [both.shape[1], self._units])
        state = 0.7 * state + 0.3 * tf.tanh(tf.matmul(both, kernel))
        return state, state


tokens = tf.placeholder(tf.int32, [3, None])
lengths = tf.placeholder(tf.int32)
keep = tf.placeholder_with_default(1.0, [])
inputs = tf.nn.embedding_lookup(tf.get_variable("embedding", [7, 4]), tokens)

stack = cells.MultiRNNCell(
    [
        cells.DropoutWrapper(cells.BasicLSTMCell(5), output_keep_prob=keep),
        cells.ResidualWrapper(cells.LSTMCell(6, use_peepholes=True, num_proj=5, cell_clip=0.8)),
    ]
)
initial_state = stack.zero_state(3, tf.float32)
outputs, final_state = tf.nn.dynamic_rnn(stack, inputs, lengths, initial_state)
both, (forward, backward) = tf.nn.bidirectional_dynamic_rnn(
    cells.GRUCell(3), LeakyCell(2), outputs, sequence_length=lengths, dtype=tf.float32
)
logits = tf.layers.dense(tf.concat(both, 2), 7)
mask = tf.sequence_mask(lengths, tf.shape(tokens)[1], tf.float32)
loss = tf.reduce_sum(
    tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tokens, logits=logits) * mask
)
gradients = [tf.convert_to_tensor(g) for g in tf.gradients(loss, tf.trainable_variables())]
gradients, norm = tf.clip_by_global_norm(gradients, 2.0)
pairs = zip(gradients, tf.trainable_variables(), strict=True)
train_op = tf.train.GradientDescentOptimizer(0.3).apply_gradients(pairs)

steps = tf.unstack(tf.reshape(inputs, [3, 4, 4]), axis=1)
unrolled, _, last = tf.nn.static_bidirectional_rnn(
    cells.BasicRNNCell(2), cells.BasicRNNCell(2), steps, dtype=tf.float32, scope="unrolled"
)
for variable in tf.trainable_variables():
    print(variable.name, variable.shape.as_list())

with tf.Session() as sess:
    for variable in tf.trainable_variables():
        variable.load(rng.normal(0, 0.5, variable.shape.as_list()))
    state = sess.run(initial_state)
    for time in (5, 3, 4):
        feed = {tokens: rng.integers(0, 7, (3, time)), lengths: [time, 1, 2], initial_state: state}
        _, value, size, state = sess.run([train_op, loss, norm, final_state], feed)
        print(f"{value:.4f} {size:.4f}", state[0].c[1], state[1].h[2])
    print(sess.run([both[1][2], forward, backward], feed))
    print(sess.run([unrolled[0], last], feed))
