"""How the layers for sequences treat their arguments and attributes."""

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf

layers = tf.keras.layers

X = floats(2, 4, 3)


class Projecting(layers.Layer):
    """As in Keras's guides, it sets its attributes first."""

    def __init__(self, projection=None, **kwargs):
        self.state_size = 3
        self.factor = 1.0
        self.projection = projection or layers.Dense(3)
        self.shift = tf.Variable(0.0)
        super().__init__(**kwargs)

    def call(self, x, states):
        return self.projection(x) * self.factor + self.shift, states


def test_attributes_may_come_before_the_base_constructor():
    cell, frozen = Projecting(), Projecting(trainable=False)
    assert layers.RNN([cell, frozen])(X).shape == (2, 3)
    assert set(cell.named_variables()) == {"shift", "projection/kernel", "projection/bias"}
    assert cell.projection.name == "projection"
    assert (len(frozen.weights), len(frozen.trainable_weights)) == (3, 0)


def test_bidirectional_keeps_what_was_set_after_construction():
    tied = layers.Dense(3, kernel_initializer="ones")
    cell = Projecting(tied)
    cell.factor, tied.trainable = 5.0, False
    forward = layers.RNN([layers.DropoutWrapper(cell)])
    both = layers.Bidirectional(forward, None)
    assert_close(both(X), [5 * X[:, step] @ np.ones((3, 3)) for step in (-1, 0)])
    assert both.forward_layer is forward
    assert tied.built
    assert (len(both.weights), len(both.trainable_weights)) == (6, 2)


def test_bidirectional_copies_a_cached_convolution():
    conv = layers.Conv1D(3, 2, padding="causal")
    expected = conv(X)[:, -1]
    both = layers.Bidirectional(layers.RNN(layers.Conv1DCell(conv)), None)
    assert_close(both(X)[0], expected)
    assert len(both.weights) == 4


def test_a_wrappers_dtype_must_be_that_of_its_cell():
    assert (
        layers.Bidirectional(layers.GRU(2, dtype="float64"), dtype="float64")(X).dtype == tf.float64
    )
    for layer in (
        layers.RNN(layers.LSTMCell(2), dtype="float64"),
        layers.Bidirectional(layers.GRU(2), dtype="float64"),
    ):
        with pytest.raises(TypeError, match=r"float64.*float32"):
            layer(X)


def test_the_options_of_a_stock_layer_are_fixed():
    lstm = layers.LSTM(2)
    lstm.units = 2
    for name, value in (("units", 7), ("dropout", 0.9)):
        with pytest.raises(AttributeError, match=f"`{name}` cannot change once the LSTM exists"):
            setattr(lstm, name, value)
    assert (lstm.units, lstm.dropout) == (2, 0)


def test_layers_with_one_seed_share_a_sequence_that_set_seed_restarts():
    def drawn():
        tf.random.set_seed(0)
        return [layers.Dropout(0.5, seed=1)(X, training=True).numpy().tolist() for _ in range(2)]

    first, second = drawn()
    assert first != second
    assert drawn() == [first, second]


def test_performance_hints_change_nothing():
    plain, hinted = layers.GRU(2), layers.GRU(2, implementation=1, use_cudnn=True)
    expected = plain(X)
    hinted.build(X.shape)
    hinted.set_weights(plain.get_weights())
    assert_close(hinted(X), expected, 0)
    assert layers.LSTMCell(2, implementation=1).implementation == 1
    with pytest.raises(ValueError, match="`implementation` must be one of"):
        layers.LSTM(2, implementation=3)


def test_rms_scaling_divides_by_the_standard_deviation():
    norm = layers.LayerNormalization(
        scale=False, gamma_initializer=tf.constant_initializer(2), rms_scaling=True
    )
    assert_close(norm(X), 2 * X / np.sqrt(X.var(-1, keepdims=True) + 1e-3))
    assert list(norm.named_variables()) == ["gamma"]


def test_attention_axes_may_name_the_time_axis():
    for axes in (1, (1,), -2, [-2]):
        assert layers.MultiHeadAttention(2, 2, attention_axes=axes)(X, X).shape == X.shape
    with pytest.raises(ValueError, match="attention_axes"):
        layers.MultiHeadAttention(2, 2, attention_axes=(1, 2))


@in_every_mode
def test_reverse_sequence(mode):
    x, lengths = np.float32([[1, 2, 3], [4, 5, 6], [7, 8, 9]])[..., None], np.int64([2, 3, 0])
    expected = np.float32([[2, 1, 3], [6, 5, 4], [7, 8, 9]])[..., None]

    def reversals(x, lengths):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.reverse_sequence(x, lengths, 1)
        other = tf.reverse_sequence(tf.transpose(x, [1, 2, 0]), lengths, seq_axis=0, batch_axis=-1)
        return y, tape.gradient(y, x, x), tf.transpose(other, [2, 0, 1])

    assert_close(run_in(mode, reversals, x, lengths), [expected] * 3)
    with pytest.raises(ValueError, match="between 0 and the number of steps"):
        run_in(mode, reversals, x, lengths + 1)


def test_a_cell_that_is_wrapped_for_each_level_is_stacked_twice():
    cell = Projecting()
    with pytest.warns(UserWarning, match="stacked twice"):
        layers.RNN([layers.DropoutWrapper(cell), layers.DropoutWrapper(cell)])


def test_errors_speak_of_what_the_user_wrote():
    with pytest.raises(ValueError, match=r"\[batch, time, features\].*float32\[2, 3\]"):
        layers.LSTM(2)(floats(2, 3))
    with pytest.raises(TypeError, match="LSTM does not take the argument `retrun_sequences`"):
        layers.LSTM(2, retrun_sequences=True)
