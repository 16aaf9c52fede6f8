"""Masks, and the layers for sequences that are not recurrent."""

import gc
import weakref

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf
from tideflow import keras
from tideflow.keras import layers

IDS = np.array([[1, 2, 0], [3, 0, 0]])


class StepCounter(layers.Layer):
    def call(self, inputs, mask=None):
        steps = tf.ones(tf.shape(inputs)[:2]) if mask is None else tf.cast(mask, tf.float32)
        return tf.reduce_sum(steps, axis=1)


class Double(layers.Layer):
    def __init__(self, supports_masking):
        super().__init__()
        self.supports_masking = supports_masking

    def call(self, inputs):
        return 2 * inputs


class DropFirstStep(layers.Layer):
    def call(self, inputs):
        return inputs[:, 1:]

    def compute_mask(self, inputs, mask=None):
        return super().compute_mask(inputs, mask)[:, 1:]


def embedded():
    return layers.Embedding(4, 4, mask_zero=True)(IDS)


@pytest.mark.parametrize("signature", [None, [tf.TensorSpec([None, None], tf.int64)]])
def test_masks_reach_subclasses(signature):
    model = keras.Sequential(
        [
            layers.Embedding(4, 2, mask_zero=True),
            layers.Dense(3),
            Double(supports_masking=True),
            DropFirstStep(),
            layers.LayerNormalization(),
            StepCounter(),
        ]
    )
    assert_close(model(IDS), [1, 0])
    assert_close(tf.function(model, signature)(IDS), [1, 0])


def test_a_mask_can_be_read_set_and_overruled():
    x = embedded()
    assert_close(x._keras_mask, IDS != 0)
    assert_close(StepCounter()(x, mask=np.ones((2, 3), bool)), [3, 3])
    x._keras_mask = IDS > 1
    assert_close(StepCounter()(x), [1, 1])
    x._keras_mask = None
    assert x._keras_mask is None
    assert_close(layers.Masking(2.0).compute_mask(np.array([[[2.0], [1.0]]])), [[False, True]])


def test_a_layer_that_drops_a_mask_says_so():
    with pytest.warns(UserWarning, match="double.*does not support masking"):
        assert Double(supports_masking=False)(embedded())._keras_mask is None


def test_each_argument_brings_its_own_mask():
    class Pair(layers.Layer):
        def call(self, query, value, query_mask=None, value_mask=None):
            assert query_mask is None
            return value_mask

    assert_close(Pair()(floats(2, 3, 4), embedded()), IDS != 0)


def test_an_embedding_updates_only_the_rows_that_it_used():
    table = floats(5, 2)
    embedding = layers.Embedding(5, 2, weights=[table])
    optimizer = keras.optimizers.SGD(0.5)

    @tf.function
    def step(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(embedding(ids))
        gradient = tape.gradient(loss, embedding.embeddings)
        optimizer.apply_gradients([(gradient, embedding.embeddings)])
        return gradient.values

    assert step(np.array([1, 3, 1])).shape == (3, 2)
    assert_close(embedding.embeddings, table - np.array([[0], [1], [0], [0.5], [0]]))
    assert_close(tf.nn.embedding_lookup(table, [[4], [0]]), table[np.array([[4], [0]])])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"9 .*\[0, 5\)"):
        step(np.array([1, 9, 1]))


def test_masks_cross_compiled_calls_among_other_arguments():
    @tf.function
    def swap(nothing, array, parts):
        return parts["x"], None, array, StepCounter()(parts["x"]), parts["x"]

    array = tf.TensorArray(tf.float32, 1).write(0, 1.0)
    first, _, _, steps, last = swap(None, array, {"size": 3, "x": embedded()})
    assert_close([first._keras_mask, steps, last._keras_mask], [IDS != 0, [2, 1], IDS != 0])


@pytest.mark.parametrize("signature", [None, [tf.TensorSpec([None, None], tf.int64)]])
def test_a_lookup_inside_a_loop_has_a_sparse_gradient(signature):
    embedding = layers.Embedding(50, 1, weights=[np.ones((50, 1))])

    def rows(ids):
        with tf.GradientTape() as tape:
            total = tf.foldl(
                lambda total, step: 2 * total + tf.reduce_sum(embedding(step)), ids, 0.0
            )
        gradient = tape.gradient(total, embedding.embeddings)
        return gradient.indices, gradient.values

    for indices, values in (rows(IDS), tf.function(rows, signature)(IDS)):
        assert len(indices) == IDS.size
        assert_close(np.bincount(indices, values[:, 0]), [4, 2, 2, 1])


def test_layer_normalization_matches_numpy():
    x, gamma, beta = floats(2, 3, 4, 5), floats(3, 5, seed=1), floats(3, 5, seed=2)
    norm = layers.LayerNormalization(axis=[1, 3])
    norm.build(x.shape)
    norm.set_weights([gamma, beta])
    scaled = (x - x.mean((1, 3), keepdims=True)) / np.sqrt(x.var((1, 3), keepdims=True) + 1e-3)
    assert_close(norm(x), scaled * gamma[:, None] + beta[:, None])


def test_attention_takes_keras_arguments_and_implicit_masks():
    attention = layers.MultiHeadAttention(2, 3, value_dim=5, output_shape=6)
    attention.build((None, None, 7), (None, None, 4))
    kernels = [weight.shape for weight in attention.weights[::2]]
    assert kernels == [(7, 2, 3), (4, 2, 3), (4, 2, 5), (2, 5, 6)]
    assert attention.output_dense.bias.shape == (6,)

    query, value = floats(2, 3, 7), embedded()
    output, scores = attention(query, value, return_attention_scores=True, use_causal_mask=True)
    allowed = np.tril(np.ones((3, 3), bool)) & (IDS != 0)[:, None]
    assert_close(scores.numpy()[:, 1] > 0, allowed)
    assert_close(attention(query=query, value=value.numpy(), attention_mask=allowed), output)
    with pytest.raises(ValueError, match="causal"):
        attention(query, value, causal=True)


def test_attention_restores_before_it_is_built_and_is_collected():
    class Doubled(layers.MultiHeadAttention):
        def call(self, query, value):
            return 2 * super().call(query, value)

    query, value = floats(1, 2, 3), floats(1, 4, 5)
    first, second = layers.MultiHeadAttention(2, 2), Doubled(2, 2)
    expected = first(query, value)
    assert "key_dense/kernel" in first.state_dict()
    second.load_state_dict(first.state_dict())
    assert_close(second(query, value), 2 * expected)

    second.cycle = [second, second.query_dense]
    alive = weakref.ref(second)
    del second
    gc.collect()
    assert alive() is None


def test_conv1d_pads_causally():
    conv = layers.Conv1D(1, 2, padding="causal", dilation_rate=2, kernel_initializer="ones")
    assert_close(conv(np.arange(1.0, 5.0).reshape(1, 4, 1))[0, :, 0], [1, 2, 4, 6])
    assert (conv.kernel.shape, conv.dilation_rate) == ((2, 1, 1), (2,))
    with pytest.raises(ValueError, match="causal"):
        layers.Conv1D(1, 2, padding="full")


class GatedBlock(layers.Layer):
    """A residual block of WaveNet, for whole sequences and as a cell."""

    def __init__(self, dilation):
        super().__init__()
        self.conv = layers.Conv1D(6, 2, padding="causal", dilation_rate=dilation)
        self.cached = layers.Conv1DCell(self.conv)
        self.mix = layers.Dense(3)

    def residual(self, x, gates):
        value, gate = tf.split(gates, 2, axis=-1)
        return x + self.mix(tf.tanh(value) * tf.sigmoid(gate))

    def whole(self, x):
        return self.residual(x, self.conv(x))

    def get_initial_state(self, batch_size):
        return self.cached.get_initial_state(batch_size)

    def call(self, x, states):
        gates, states = self.cached(x, states)
        return self.residual(x, gates), states


@pytest.mark.parametrize("signature", [None, [tf.TensorSpec([None, None, 3])]])
def test_gated_blocks_generate_from_their_caches(signature):
    tf.random.set_seed(0)
    blocks = [GatedBlock(dilation) for dilation in (1, 2, 4, 8)]
    cached = layers.RNN(blocks, return_state=True)

    def predict(x):
        for block in blocks:
            x = block.whole(x)
        return tf.tanh(x[:, -1:])

    def generate(prompt):
        last, *state = cached(prompt)
        outputs, _ = tf.nn.feed_back(cached.cell, tf.tanh(last), 19, state, next_input=tf.tanh)
        return tf.tanh(tf.transpose(outputs, [1, 0, 2]))

    prompt = signal = floats(2, 5, 3)
    for _ in range(20):
        signal = tf.concat([signal, predict(signal)], axis=1)
    assert_close(generate(prompt), signal[:, 6:], 1e-4)
    assert_close(tf.function(generate, signature)(prompt), signal[:, 6:], 1e-4)


def test_a_cache_is_primed_from_a_prompt_and_skips_padding():
    conv = layers.Conv1D(2, 3, padding="causal", dilation_rate=2)
    cell, x = layers.Conv1DCell(conv), floats(2, 6, 3)
    assert_close(cell(x[:, 5], cell.state_after(x[:, :5]))[0], conv(x)[:, 5])

    mask = np.array([[True] * 6, [True, False, True, False, True, True]])
    last = tf.function(layers.RNN(cell))(x, mask=mask)
    assert_close(last, np.stack([conv(x[[row]][:, mask[row]])[0, -1] for row in range(2)]))
