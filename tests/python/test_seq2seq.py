"""What `tf.seq2seq` translates. The C++ tests check the numbers."""

import gc
import re
import weakref

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf
from tideflow import seq2seq

layers = tf.keras.layers

#: As the embedding of `Echo`, it makes token n be followed by n - 1.
COUNTDOWN = np.eye(5, dtype=np.float32)[[0, 0, 1, 2, 3]]


class Echo(layers.Layer):
    """Gives its input as the logits, and counts its steps."""

    state_size = 1

    def call(self, inputs, states):
        return inputs, [states[0] + 1]


def unknown_sizes(compute):
    def call(*arrays):
        specs = [tf.TensorSpec([None] * min(x.ndim, 2) + [*x.shape[2:]], x.dtype) for x in arrays]
        return tf.function(compute, input_signature=specs)(*arrays)

    return call


in_every_mode = pytest.mark.parametrize("mode", [lambda f: f, tf.function, unknown_sizes])


def ints(*values):
    return np.array(values, np.int32)


@in_every_mode
@pytest.mark.parametrize("table", [COUNTDOWN, lambda ids: tf.gather(COUNTDOWN, ids)])
def test_greedy_and_beam_decoding(mode, table):
    def decode(starts):
        greedy = seq2seq.BasicDecoder(Echo(), seq2seq.GreedyEmbeddingSampler(table, starts, 1))
        search = seq2seq.BeamSearchDecoder(Echo(), table, starts, 1, None, beam_width=1)
        return [seq2seq.dynamic_decode(each, maximum_iterations=9) for each in (greedy, search)]

    (outputs, state, lengths), (beams, _, beam_lengths) = mode(decode)(ints(4, 2))
    assert_close([outputs.sample_id, lengths], [[[3, 2, 1], [1, 0, 0]], [3, 1]])
    assert_close(state, [[3], [1]])
    assert outputs.alignments is None
    assert_close([beams.predicted_ids[..., 0], beam_lengths], [[[3, 2, 1], [1, 1, 1]], [[3], [1]]])
    assert_close(beams.scores, np.array([[3], [1]]) * np.log(np.e / (np.e + 4)))


@in_every_mode
def test_helpers_can_be_subclassed(mode):
    class Doubling(seq2seq.Helper):
        def __init__(self, first):
            self.first = first

        def initialize(self):
            return self.first[:, 0] > 7, self.first

        def sample(self, time, outputs, state):
            return outputs[:, 0]

        def next_inputs(self, time, outputs, state, sample_ids):
            return sample_ids > 7, 2 * outputs, state

    class Negated(seq2seq.TrainingHelper):
        def sample(self, time, outputs, state):
            return super().sample(time, -outputs, state)

    def decode(first):
        helpers = Doubling(first[:, 0, :1]), Negated(first, sequence_length=[1, 1])
        decoders = [seq2seq.BasicDecoder(Echo(), helper) for helper in helpers]
        return [seq2seq.dynamic_decode(d, maximum_iterations=9)[0].sample_id for d in decoders]

    doubled, lowest = mode(decode)(np.array([[[2, 1]], [[5, 6]]], np.float32))
    assert_close([doubled, lowest], [[[2, 4, 8], [5, 10, 0]], [[1], [0]]])


@in_every_mode
def test_a_mechanism_can_be_subclassed_and_run_in_rnn(mode):
    class Uniform(seq2seq.AttentionMechanism):
        def score(self, queries, keys):
            return 0 * tf.matmul(queries[..., :1], keys, transpose_b=True)

    cell = seq2seq.AttentionWrapper(Echo(), Uniform(1), return_alignments=True)
    rnn = layers.RNN(cell, return_sequences=True)

    def attend(inputs, memory, lengths):
        return rnn(inputs, initial_state=cell.initial_state_for(memory, lengths))

    memory = floats(2, 4, 3)
    contexts, alignments = mode(attend)(floats(2, 5, 1), memory, ints(4, 2))
    assert_close(contexts[:, -1], np.stack([memory[0].mean(0), memory[1, :2].mean(0)]))
    assert_close(alignments[1], np.tile([0.5, 0.5, 0, 0], [5, 1]))


def test_a_cell_of_the_users_can_hold_attention():
    class Doubled(layers.Layer):
        state_size = None

        def __init__(self):
            super().__init__()
            self.inner = seq2seq.AttentionWrapper(layers.GRUCell(2), seq2seq.LuongAttention(2))

        def call(self, inputs, states):
            output, states = self.inner(inputs, states)
            return 2 * output, states

    cell = Doubled()
    memory = floats(2, 1, 5)
    state = cell.inner.initial_state_for(memory)
    search = seq2seq.BeamSearchDecoder(cell, COUNTDOWN, [1, 1], 0, state, beam_width=2)
    outputs, _, _ = seq2seq.dynamic_decode(search, maximum_iterations=1)
    assert_close(outputs.scores, tf.math.top_k(tf.nn.log_softmax(2 * memory[:, 0]), 2).values)


def test_a_state_passes_between_compiled_functions():
    cell = seq2seq.AttentionWrapper(layers.GRUCell(3), seq2seq.BahdanauAttention(2, normalize=True))
    start = tf.function(cell.initial_state_for)
    step = tf.function(lambda x, state: cell(x, state))
    x = floats(2, 3)
    for seed in (1, 2):
        memory = floats(2, 4, 5, seed=seed)
        expected = cell(x, cell(x, cell.initial_state_for(memory))[1])[0]
        assert_close(step(x, step(x, start(memory))[1])[0], expected)
    assert {"cell/kernel", "attention_mechanism/query_layer/kernel"} < cell.named_variables().keys()


def test_loops_do_not_copy_the_memory():
    cell = seq2seq.AttentionWrapper(layers.GRUCell(3), seq2seq.LuongAttention(3), 5)
    rnn = layers.RNN(cell)

    def forced(x, state):
        decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(x, [4, 1]), state)
        return seq2seq.dynamic_decode(decoder)[0].rnn_output

    def masked(x, state):
        return rnn(x, initial_state=state, mask=x[..., 0] > 0)

    def searched(x, state):
        decoder = seq2seq.BeamSearchDecoder(cell, COUNTDOWN, [1, 1], 0, state, beam_width=6)
        return seq2seq.dynamic_decode(decoder, maximum_iterations=4)[0].scores

    @tf.function
    def gradient(run, x, memory):
        with tf.GradientTape() as tape:
            tape.watch(memory)
            y = run(x, cell.initial_state_for(memory, [7, 2]))
        return tape.gradient(y, memory)

    for run in (forced, masked, searched):
        graph = gradient.optimized_graph(run, floats(2, 4, 5), floats(2, 7, 11))
        assert set(re.findall(r"float32\[([^]]*), 7, 11]", graph)) == {"2"}
        assert ("conditional=true" in graph) == (run is searched)


@in_every_mode
def test_two_memories_and_the_mask_of_the_inputs(mode):
    inner = seq2seq.AttentionWrapper(layers.LSTMCell(2), seq2seq.LuongAttention(2), 3)
    outer = seq2seq.AttentionWrapper(inner, seq2seq.BahdanauAttention(2))
    embedding = layers.Embedding(3, 2, mask_zero=True)

    def decode(tokens, first, second):
        state = outer.initial_state_for(second, cell_state=inner.initial_state_for(first))
        helper = seq2seq.TrainingHelper(embedding(tokens))
        return seq2seq.dynamic_decode(seq2seq.BasicDecoder(outer, helper, state))

    outputs, _, lengths = mode(decode)(ints([1, 0, 2, 0]), np.ones([1, 2, 3], "f"), floats(1, 1, 2))
    assert_close(lengths, [3])
    assert_close(outputs.alignments, [[[[0.5, 0.5]] * 3 + [[0, 0]]], [[[1]] * 3 + [[0]]]])


def test_training_reaches_the_cell_and_seeds_repeat():
    cell = layers.DropoutWrapper(Echo(), output_dropout=0.5)
    decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(tf.ones([4, 5, 6])))
    assert set(np.ravel(seq2seq.dynamic_decode(decoder)[0].rnn_output)) == {1}
    assert set(np.ravel(seq2seq.dynamic_decode(decoder, training=True)[0].rnn_output)) == {0, 2}

    def drawn(seed):
        tf.random.set_seed(0)
        helper = seq2seq.SampleEmbeddingHelper(COUNTDOWN, [4] * 9, 0, 2.0, seed)
        outputs, _, _ = seq2seq.dynamic_decode(seq2seq.BasicDecoder(Echo(), helper), False, True, 3)
        return outputs.sample_id.numpy().tolist()

    assert drawn(1) == drawn(1) != drawn(2)


def test_the_functions():
    logits = np.log(np.array([[[1, 1], [1, 3], [np.nan, 1]]], np.float32))
    arguments = logits, [[0, 0, -1]], [[True, True, False]]
    assert_close(seq2seq.sequence_loss(*arguments), np.log(8) / 2)
    assert_close(seq2seq.sequence_loss(*arguments, False, False), np.log([[2, 4, 1]]))
    worst = seq2seq.sequence_loss(
        *arguments, softmax_loss_function=lambda labels, logits: tf.reduce_max(logits, 1)
    )
    assert_close(worst, np.log(3) / 2)
    assert_close(seq2seq.tile_batch({"x": ints(1, 2)}, 2)["x"], [1, 1, 2, 2])
    tree = seq2seq.gather_tree([[[1, 2]], [[3, 4]]], [[[0, 0]], [[1, 0]]], [2], 9)
    assert_close(tree, [[[2, 1]], [[3, 4]]])


def test_errors_name_the_cause():
    class Careless(seq2seq.TrainingHelper):
        def next_inputs(self, time, outputs, state, sample_ids):
            return super().next_inputs(time, outputs, state, sample_ids)[:2]

    with pytest.raises(TypeError, match=r"next_inputs.*finished, inputs, state"):
        seq2seq.dynamic_decode(seq2seq.BasicDecoder(Echo(), Careless(floats(1, 2, 3))))
    with pytest.raises(TypeError, match="helper"):
        seq2seq.dynamic_decode(seq2seq.BasicDecoder(Echo(), "greedy"))
    with pytest.raises(TypeError, match="memory"):
        seq2seq.LuongAttention(3, memory=floats(1, 2, 3))
    with pytest.raises(TypeError, match="attention mechanism"):
        seq2seq.AttentionWrapper(Echo(), layers.Dense(3))


def test_cycles_are_collected():
    inner = Echo()
    inner.wrapper = seq2seq.AttentionWrapper(inner, seq2seq.LuongAttention(2))
    inner.helper = seq2seq.GreedyEmbeddingHelper(inner, [1], 0)
    alive = weakref.ref(inner)
    del inner
    gc.collect()
    assert alive() is None
