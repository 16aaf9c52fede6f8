"""The recurrent layers, attention, and the layers that usually go with them."""

import numpy as np
import pytest
from layer_configs import configs_carry_over
from reference import agree, layer_agrees, set_equal_weights

X = np.random.default_rng(0).normal(size=(3, 5, 4)).astype("float32")
MASK = np.array([[1, 1, 1, 1, 1], [1, 0, 1, 1, 0], [1, 1, 0, 0, 0]], bool)
PENALTIES = {"kernel_regularizer": "l2", "recurrent_regularizer": "l1", "bias_regularizer": "l2"}
SEQUENCES = {"return_sequences": True}


def check(make, inputs=X, **arguments):
    def make_in(tf):
        return make(tf.keras.layers)

    layer_agrees(make_in, inputs, steps=2, tolerance=1e-4, **arguments)
    configs_carry_over(make_in)


RECURRENT = {
    "simple": lambda k: k.SimpleRNN(3, "relu", **PENALTIES, **SEQUENCES),
    "lstm": lambda k: k.LSTM(3, activity_regularizer="l2", return_state=True, **PENALTIES),
    "lstm backwards": lambda k: k.LSTM(3, "elu", None, False, go_backwards=True, unroll=True),
    "gru": lambda k: k.GRU(3, kernel_constraint="non_neg", **PENALTIES, **SEQUENCES),
    "gru reset before": lambda k: k.GRU(3, reset_after=False, dropout=0.5, seed=1),
    "cell": lambda k: k.RNN(k.SimpleRNNCell(3, **PENALTIES), True, zero_output_for_mask=True),
    "stacked": lambda k: k.RNN([k.LSTMCell(3, **PENALTIES), k.GRUCell(2)]),
    "stacked cells": lambda k: k.RNN(k.StackedRNNCells([k.GRUCell(3), k.SimpleRNNCell(2)])),
    "both ways": lambda k: k.Bidirectional(k.LSTM(2, **PENALTIES, **SEQUENCES)),
    "two kinds": lambda k: k.Bidirectional(
        k.GRU(2), "sum", backward_layer=k.SimpleRNN(2, go_backwards=True)
    ),
}


@pytest.mark.parametrize("name", RECURRENT)
def test_recurrent(name):
    def make(k):
        layer = RECURRENT[name](k)
        # Keras 3.16 computes the mask of a sequence, but hands it on only with this.
        layer.supports_masking = True
        return layer

    check(make, mask=MASK)


def test_recurrent_without_a_mask():
    check(lambda k: k.Bidirectional(k.GRU(2, return_state=True), None))


def test_a_stateful_layer_goes_on():
    check(lambda k: k.LSTM(2, stateful=True, kernel_initializer="zeros"))


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"value_dim": 2, "output_shape": (2, 3)}, {"use_causal_mask": True, "value_mask": MASK}),
        (
            {"kernel_regularizer": "l2", "bias_regularizer": "l1", "activity_regularizer": "l2"},
            {"return_attention_scores": True},
        ),
    ],
)
def test_multi_head_attention(options, arguments):
    check(lambda k: k.MultiHeadAttention(2, 3, **options), value=X[::-1].copy(), **arguments)


@pytest.mark.parametrize(
    "make",
    [
        lambda k: k.LayerNormalization(beta_regularizer="l1", gamma_regularizer="l2"),
        lambda k: k.LayerNormalization((1, 2), 1e-2, False, gamma_constraint="non_neg"),
        lambda k: k.Activation("softmax"),
        lambda k: k.Dropout(0.5, (None, 1, 4), 3),
        lambda k: k.Masking(2.0),
    ],
)
def test_positionwise(make):
    check(make, np.where(MASK[..., None], X, np.float32(2)))


def test_embedding():
    ids = np.int32([[1, 0, 4], [4, 2, 0]])
    check(lambda k: k.Embedding(5, 3, "uniform", "l2", "unit_norm", True), ids)
    agree(lambda tf: tf.keras.layers.Embedding(5, 4, weights=[X[0]], trainable=False)(ids))


def test_constraints_reach_every_weight():
    def program(tf):
        k = tf.keras.layers
        results = []
        for make, weights in [
            (lambda **given: k.GRU(2, **given), "kernel recurrent bias"),
            (lambda **given: k.SeparableConv1D(2, 2, **given), "depthwise pointwise bias"),
            (lambda **given: k.DepthwiseConv1D(2, **given), "depthwise bias"),
            (lambda **given: k.Conv1DTranspose(2, 2, **given), "kernel bias"),
            (k.LayerNormalization, "gamma beta"),
        ]:
            limits = {
                f"{name}_constraint": tf.keras.constraints.MaxNorm(0.1 * place)
                for place, name in enumerate(weights.split(), 1)
            }
            layer = make(**limits)
            layer(X)
            set_equal_weights(layer)
            tf.keras.optimizers.SGD(0.1).apply_gradients(
                [(tf.ones(weight.shape), weight) for weight in layer.weights]
            )
            results.append(layer.get_weights())
        return results

    agree(program)
