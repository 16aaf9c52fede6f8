"""Functional and sequential models: their layers, shapes and numbers, and each other's configs."""

import json

import numpy as np
import pytest
from reference import agree, layer_agrees, set_equal_weights, tensorflow

import tideflow

random = np.random.default_rng(0)
X = random.normal(size=(3, 4)).astype("float32")
IDS = np.array([[1, 2, 0], [3, 0, 0], [4, 1, 2]], "int32")


def residual(tf):
    layers, x = tf.keras.layers, tf.keras.Input((4,))
    short, deep = layers.Dense(4)(x), layers.Dense(4)(layers.Dense(5, "tanh")(x))
    return tf.keras.Model(x, layers.Dense(2)(layers.Add()([short, deep])))


def shared_and_nested(tf):
    layers, a, b = tf.keras.layers, tf.keras.Input((4,)), tf.keras.Input((4,))
    shared, inner = layers.Dense(4, "tanh"), residual(tf)
    stack = tf.keras.Sequential([layers.Dense(3), layers.Dense(1)])
    joined = layers.Concatenate()([shared(shared(a)), layers.Dense(6)(b), inner(b)])
    return tf.keras.Model([a, b], [stack(joined), inner(shared(b))])


def encoder_decoder(tf):
    layers, source, target = tf.keras.layers, tf.keras.Input((None,)), tf.keras.Input((None,))
    embed = layers.Embedding(5, 3, mask_zero=True)
    _, h, c = layers.LSTM(2, return_state=True)(embed(source))
    # This has no mask, which Keras would overlook beside an initial state.
    embedded = layers.Embedding(5, 3)(target)
    decoded = layers.LSTM(2, return_sequences=True)(embedded, initial_state=[h, c])
    return tf.keras.Model([source, target], layers.Dense(5)(decoded))


def attending(tf):
    layers, ids = tf.keras.layers, tf.keras.Input((3,), dtype="int32")
    x = layers.Embedding(5, 4)(ids)
    x = layers.LayerNormalization()(layers.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True))
    return tf.keras.Model(ids, layers.GlobalAveragePooling1D()(x))


def named(tf):
    layers = tf.keras.layers
    inputs = {key: tf.keras.Input((4,), name=key) for key in "ba"}
    outputs = {"z": layers.Dense(1)(inputs["a"]), "y": layers.Dense(2)(inputs["b"])}
    return tf.keras.Model(inputs, outputs)


def sequential(tf):
    layers = tf.keras.layers
    return tf.keras.Sequential([layers.InputLayer((4,)), residual(tf), layers.Dense(3, "softmax")])


def with_ops(tf):
    layers, x = tf.keras.layers, tf.keras.Input((4,))
    y = layers.Dense(4)(x) * 2 + x
    return tf.keras.Model(x, layers.Dense(2)(y[:, 1:] - tf.keras.ops.mean(y, 1, keepdims=True)))


WITHOUT_OPS = [
    (residual, X),
    (shared_and_nested, [X, X[::-1].copy()]),
    (encoder_decoder, [IDS, IDS[::-1].copy()]),
    (attending, IDS),
    (named, {"a": X, "b": 2 * X}),
    (sequential, X),
]
MODELS = [*WITHOUT_OPS, (with_ops, X)]


@pytest.mark.parametrize(("make", "inputs"), MODELS)
def test_outputs_gradients_and_steps(make, inputs):
    layer_agrees(make, inputs)


@pytest.mark.parametrize(("make", "inputs"), MODELS)
def test_layers_and_shapes(make, inputs):
    def program(tf):
        model = make(tf)
        kinds = [type(layer).__name__.replace("Functional", "Model") for layer in model.layers]
        return kinds, model.count_params(), repr(model.input_shape), len(model.outputs)

    agree(program)


@pytest.mark.parametrize(("make", "inputs"), WITHOUT_OPS)
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("writer", [tensorflow, tideflow])
def test_each_reads_the_json_of_the_other(writer, make, inputs):
    text = make(writer).to_json()
    assert json.loads(text)["class_name"] in ("Functional", "Sequential")

    def program(tf):
        model = tf.keras.models.model_from_json(text)
        set_equal_weights(model)
        return model(tf.nest.map_structure(tf.constant, inputs))

    agree(program)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (lambda layers: layers.Dense(3), [(None, 5, 2)]),
        (lambda layers: layers.Conv2D(3, 2, 2), [(None, 9, None, 2)]),
        (lambda layers: layers.Embedding(5, 3), [(2, None)]),
        (lambda layers: layers.Concatenate(), [[(None, 2), (None, 3)]]),
        (lambda layers: layers.Flatten(), [(None, 2, 3)]),
        (lambda layers: layers.MultiHeadAttention(2, 2), [(None, 3, 4), (None, 5, 4)]),
    ],
)
def test_output_shapes(make, shapes):
    agree(lambda tf: repr(make(tf.keras.layers).compute_output_shape(*shapes)))
