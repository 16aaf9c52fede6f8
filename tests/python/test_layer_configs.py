"""The configs of the layers that Keras lacks, and of layers around a user's."""

import gc
import json
import weakref

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf

layers = tf.keras.layers

X = floats(2, 4, 3)


class Summing(layers.Layer):
    def __init__(self, factor=1.0, **kwargs):
        super().__init__(**kwargs)
        self.state_size, self.factor = 3, factor

    def call(self, x, states):
        total = states[0] + self.factor * x
        self.add_loss(tf.reduce_sum(total**2))
        return total, [total]


class Doubled(layers.GRU):
    def __init__(self, units, **kwargs):
        super().__init__(2 * units, **kwargs)


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: layers.RNN(layers.DropoutWrapper(layers.GRUCell(2), 0.5, seed=1)), X),
        (lambda: layers.RNN(layers.Conv1DCell(layers.Conv1D(2, 2, padding="causal"))), X),
        (lambda: layers.Bidirectional(layers.RNN([Summing(2.0), layers.LSTMCell(2)]), "mul"), X),
        (lambda: layers.Bidirectional(Doubled(1)), X),
        (lambda: layers.MDLSTM(2, (1, 2), "concat", kernel_regularizer="l2"), X[..., None]),
        (lambda: layers.LSTM(2, dtype="float64", trainable=False), X),
    ],
)
def test_a_config_passes_through_json(make, x):
    layer = make()
    y = layer(x)
    text = json.dumps(tf.keras.saving.serialize_keras_object(layer))
    copy = tf.keras.saving.deserialize_keras_object(
        json.loads(text), {"Summing": Summing, "Doubled": Doubled}
    )
    copy(x)
    copy.set_weights(layer.get_weights())
    assert_close([copy(x), *copy.losses], [y, *layer.losses])
    assert (copy.name, copy.dtype) == (layer.name, layer.dtype)
    assert len(copy.trainable_weights) == len(layer.trainable_weights)


@pytest.mark.parametrize(
    ("mechanism", "options"),
    [
        (lambda: tf.seq2seq.LuongAttention(2, scale=True), lambda: {"attention_layer_size": 5}),
        (
            lambda: tf.seq2seq.BahdanauAttention(4, normalize=True),
            lambda: {"attention_layer": layers.Dense(5, "tanh"), "input_feeding": False},
        ),
    ],
)
def test_an_attention_wrapper_is_made_from_its_config(mechanism, options):
    def step(cell):
        return cell(X[:, 0], cell.initial_state_for(X))[0]

    cell = tf.seq2seq.AttentionWrapper(layers.GRUCell(2), mechanism(), **options())
    copy = type(cell).from_config(cell.get_config())
    expected, _ = step(cell), step(copy)
    copy.set_weights(cell.get_weights())
    assert_close(step(copy), expected)


@in_every_mode
def test_the_losses_of_a_cell_are_summed_over_the_steps(mode):
    layer = layers.RNN(Summing())

    def loss(x):
        layer(x, mask=tf.reduce_any(x != 0, -1))
        return sum(layer.losses)

    padded = np.pad(X, [(0, 0), (0, 2), (0, 0)])
    assert_close(run_in(mode, loss, padded), np.sum(X.cumsum(1) ** 2))


def test_the_cell_of_a_stock_layer_shows_its_options_and_may_outlive_it():
    cell = layers.LSTM(2, activation=lambda x: 0 * x).cell
    gc.collect()
    assert (cell.units, cell.state_size) == (2, [2, 2])
    assert_close(layers.RNN(cell)(X), np.zeros((2, 2)))


def test_a_recurrent_layer_whose_function_refers_to_it_is_collected():
    def make():
        layer = layers.Bidirectional(
            layers.GRU(2, kernel_regularizer=lambda w: w * len(layer.name))
        )
        layer(X)
        return weakref.ref(layer)

    gone = make()
    gc.collect()
    assert gone() is None
