"""What `tf.seq2seq` makes of TensorFlow's spellings, and of bad lengths and tokens."""

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf
from tideflow import seq2seq

layers = tf.keras.layers

MEMORY = floats(2, 4, 3)
TABLE = floats(4, 3)


def attending():
    return seq2seq.AttentionWrapper(layers.GRUCell(4), seq2seq.LuongAttention(num_units=4))


@in_every_mode
def test_the_spellings_that_are_accepted(mode):
    cell = attending()

    def decode(memory):
        memory = tf.ensure_shape(memory, [None, None, 3])
        state = cell.initial_state_for(memory)
        state = state.clone(cell_state=[state.cell_state[0] + 1])
        sampler = seq2seq.TrainingSampler(memory[:, :0])
        decoder = seq2seq.BasicDecoder(cell, sampler=sampler, initial_state=state)
        _, last, _ = seq2seq.dynamic_decode(decoder, swap_memory=True, parallel_iterations=1)
        return last

    state = run_in(mode, decode, MEMORY)
    assert_close(state.cell_state[0], np.ones((2, 4)))
    assert_close(tf.nest.map_structure(lambda x: x, state).attention, state["attention"])


def test_the_sums_of_the_loss_count_the_weights():
    arguments = np.zeros((1, 3, 2), np.float32), [[0, 0, 0]], [[3.0, 1.0, 0.0]], False, False
    assert_close(seq2seq.sequence_loss(*arguments, sum_over_timesteps=True), [2 * np.log(2)])


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: seq2seq.LuongAttention(4, MEMORY), "initial_state_for"),
        (lambda: seq2seq.BahdanauAttention(num_units=4, memory=MEMORY), "initial_state_for"),
        (lambda: seq2seq.LuongAttention(4).setup_memory(MEMORY), "initial_state_for"),
        (lambda: seq2seq.LuongAttention(), "`units`"),
        (
            lambda: seq2seq.AttentionWrapper(
                layers.GRUCell(4), seq2seq.LuongAttention(4), alignment_history=True
            ),
            "outputs.alignments",
        ),
        (seq2seq.TrainingSampler, r"TrainingHelper\(inputs"),
        (lambda: seq2seq.SampleEmbeddingSampler(seed=1), "embedding, start_tokens, end_token"),
        (
            lambda: seq2seq.BasicDecoder(
                attending(), seq2seq.TrainingHelper(MEMORY), layers.Dense(2)
            ),
            "output_layer=",
        ),
    ],
)
def test_the_others_say_what_to_write(action, words):
    with pytest.raises(TypeError, match=words):
        action()


@in_every_mode
def test_a_tiled_memory_is_refused(mode):
    cell = attending()

    def search(memory, starts):
        state = cell.initial_state_for(
            seq2seq.tile_batch(tf.ensure_shape(memory, [None, None, 3]), 3)
        )
        decoder = seq2seq.BeamSearchDecoder(cell, TABLE, starts, 2, state, 3)
        return seq2seq.dynamic_decode(decoder, maximum_iterations=2)[2]

    with pytest.raises(ValueError, match=r"\[6, 3\]" if mode == "unknown sizes" else "Do not tile"):
        run_in(mode, search, MEMORY, [1, 1])


@in_every_mode
@pytest.mark.parametrize("lengths", [[5, 1], [4, -1]])
def test_lengths_must_fit_the_steps(mode, lengths):
    cell = attending()

    def teach(lengths):
        return seq2seq.TrainingHelper(MEMORY, lengths).initialize()[0]

    def attend(lengths):
        return cell.initial_state_for(MEMORY, lengths).attention

    for function, role in ((teach, "sequence_length"), (attend, "memory's lengths")):
        with pytest.raises(ValueError, match=f"{role} must lie between 0 and .* 4"):
            run_in(mode, function, lengths)


@in_every_mode
@pytest.mark.parametrize("helper", [seq2seq.GreedyEmbeddingHelper, seq2seq.SampleEmbeddingHelper])
def test_the_end_token_must_be_among_the_logits(mode, helper):
    cell = layers.GRUCell(4)

    def decode(end):
        decoder = seq2seq.BasicDecoder(cell, helper(TABLE, [1], end))
        return seq2seq.dynamic_decode(decoder, maximum_iterations=3)[2]

    assert run_in(mode, lambda: decode(-1)).numpy().tolist() == [3]
    with pytest.raises(ValueError, match="end_token is 4, but the logits are for 4 tokens"):
        run_in(mode, lambda: decode(4))
    with pytest.raises(ValueError, match="end_token"):
        run_in(mode, decode, 4)
