"""The stock layers that take inputs of any rank."""

import numpy as np
import pytest
from reference import agree, layer_agrees, set_equal_weights
from support import floats

ROWS, STEPS, IMAGES = floats(5, 4), floats(3, 4, 6), floats(2, 3, 4, 6)
PAIR = [STEPS, floats(3, 4, 6, seed=1)]
TRIPLE = [*PAIR, floats(3, 4, 6, seed=2)]
QUERY_VALUE = [floats(3, 2, 6, seed=3), STEPS]
TOKENS = np.array([[0, 3, 3], [1, 2, 0]], np.int32)
IS_REAL = np.array([[1, 1, 0, 0], [1, 1, 1, 1], [0, 1, 0, 1]], bool)
IS_ALSO_REAL = np.array([[1, 0, 1, 0], [1, 1, 0, 0], [0, 1, 1, 1]], bool)
MERGES = ["Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"]
TRAINING = {"training": True}

#: The class, its arguments, the inputs and perhaps the arguments of the call.
CASES = [
    ("ReLU", {}, ROWS),
    ("ReLU", {"negative_slope": 0.1}, ROWS),
    ("ReLU", {"max_value": 0.7}, ROWS),
    ("ReLU", {"max_value": 1, "negative_slope": 0.2, "threshold": 0.3}, ROWS),
    ("LeakyReLU", {}, ROWS),
    ("LeakyReLU", {"alpha": 0.1}, ROWS),
    ("PReLU", {"alpha_regularizer": "l2"}, STEPS),
    ("PReLU", {"shared_axes": [1, 2]}, IMAGES),
    ("ELU", {}, ROWS),
    ("ELU", {"alpha": 0.4}, ROWS),
    ("Softmax", {}, STEPS),
    ("Softmax", {"axis": (1, 3)}, IMAGES),
    ("Softmax", {"axis": 1}, STEPS, {"mask": IS_REAL[..., None]}),
    ("Softmax", {"axis": (1, 2)}, STEPS, {"mask": IS_REAL[..., None]}),
    ("Identity", {}, PAIR),
    ("Reshape", {"target_shape": (2, -1, 3)}, STEPS),
    ("Permute", {"dims": (3, 1, 2)}, IMAGES),
    ("RepeatVector", {"n": 3}, ROWS),
    *((name, {}, PAIR if name == "Subtract" else TRIPLE) for name in MERGES),
    ("Add", {}, [STEPS, floats(3, 6)]),
    ("Multiply", {}, [floats(2, 6), IMAGES]),
    ("Concatenate", {"axis": 1}, QUERY_VALUE),
    ("Concatenate", {}, [floats(2, 4), TOKENS]),
    ("Dot", {"axes": 1, "normalize": True}, [ROWS, floats(5, 4, seed=1)]),
    ("Dot", {"axes": -1}, QUERY_VALUE),
    ("Dot", {"axes": (1, 1)}, [floats(3, 4), STEPS]),
    ("Dot", {"axes": (2, 1)}, [STEPS, floats(3, 6)]),
    ("Dot", {"axes": (2, -1)}, [IMAGES, floats(2, 5, 2, 4)]),
    ("BatchNormalization", {}, IMAGES),
    ("BatchNormalization", {"momentum": 0.8, "gamma_regularizer": "l1"}, IMAGES, TRAINING),
    ("BatchNormalization", {"axis": 1, "center": False}, IMAGES, TRAINING),
    ("BatchNormalization", {"scale": False, "epsilon": 0.1}, ROWS, TRAINING),
    ("BatchNormalization", {"trainable": False}, ROWS, TRAINING),
    ("BatchNormalization", {"momentum": 0.5}, STEPS, {**TRAINING, "mask": IS_REAL}),
    ("BatchNormalization", {"axis": 1}, STEPS, {**TRAINING, "mask": IS_REAL}),
    ("GroupNormalization", {"groups": 2}, IMAGES),
    ("GroupNormalization", {"groups": -1, "center": False}, STEPS),
    ("GroupNormalization", {"groups": 2, "axis": 1}, STEPS),
    ("UnitNormalization", {}, STEPS),
    ("UnitNormalization", {"axis": [1, 2]}, STEPS),
    ("Rescaling", {"scale": 1 / 255, "offset": -1}, TOKENS.astype(np.uint8)),
    ("Rescaling", {"scale": [1, 2, 3, 4]}, ROWS),
    ("Normalization", {"axis": None, "mean": 2, "variance": 3.0}, ROWS),
    ("Normalization", {"mean": [1, 2, 3, 4], "variance": [1, 4, 9, 2], "invert": True}, ROWS),
    ("GaussianNoise", {"stddev": 0.5}, ROWS),
    ("GaussianDropout", {"rate": 0.5}, ROWS),
    ("SpatialDropout1D", {"rate": 0.5}, STEPS),
    ("SpatialDropout2D", {"rate": 0.5}, IMAGES),
    ("ActivityRegularization", {"l1": 0.1, "l2": 0.2}, STEPS),
    *(
        ("CategoryEncoding", {"num_tokens": 5, "output_mode": mode}, tokens)
        for mode in ("one_hot", "multi_hot", "count")
        for tokens in (TOKENS, TOKENS[0], TOKENS[:, :1])
    ),
    (
        "CategoryEncoding",
        {"num_tokens": 4, "output_mode": "count"},
        TOKENS,
        {"count_weights": floats(2, 3)},
    ),
    ("Attention", {}, QUERY_VALUE),
    ("Attention", {"use_scale": True}, TRIPLE, {"use_causal_mask": True}),
    ("Attention", {"use_scale": True, "score_mode": "concat"}, QUERY_VALUE),
    ("AdditiveAttention", {}, QUERY_VALUE, {"return_attention_scores": True}),
    ("AdditiveAttention", {"use_scale": False}, TRIPLE),
    ("EinsumDense", {"equation": "ab,bc->ac", "output_shape": 3, "bias_axes": "c"}, ROWS),
    (
        "EinsumDense",
        {"equation": "abc,cde->abde", "output_shape": (None, 2, 3), "bias_axes": "d"},
        STEPS,
    ),
    ("EinsumDense", {"equation": "...x,xy->...y", "output_shape": 3, "activation": "tanh"}, IMAGES),
    ("EinsumDense", {"equation": "ab...,bc->ac...", "output_shape": 2, "bias_axes": "c"}, IMAGES),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_layer(case):
    name, arguments, inputs, *call = case
    layer_agrees(lambda tf: getattr(tf.keras.layers, name)(**arguments), inputs, **dict(*call))


def masked(tf, x, is_real):
    """Goes through `Masking`, so the padding is 0."""
    if is_real is None:
        return tf.constant(x)
    return tf.keras.layers.Masking()(tf.constant(x * is_real[..., None]))


@pytest.mark.parametrize("second", [IS_ALSO_REAL, None])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, {}) for name in MERGES),
        ("Concatenate", {"axis": 1}),
        ("Dot", {"axes": 2}),
        ("Attention", {}),
        ("AdditiveAttention", {}),
    ],
)
def test_masks_of_two_inputs(name, arguments, second):
    def program(tf):
        layer = getattr(tf.keras.layers, name)(**arguments)
        inputs = [masked(tf, PAIR[0], IS_REAL), masked(tf, PAIR[1], second)]
        layer(inputs)
        set_equal_weights(layer)
        y = layer(inputs)
        return y, getattr(y, "_keras_mask", None)

    agree(program)


def test_which_layers_keep_a_mask():
    def program(tf):
        layers = tf.keras.layers
        stock = [
            *(layers.ReLU(), layers.LeakyReLU(), layers.PReLU(), layers.ELU(), layers.Identity()),
            *(layers.BatchNormalization(), layers.GroupNormalization(2)),
            *(layers.UnitNormalization(), layers.Rescaling(2), layers.Normalization()),
            *(layers.GaussianNoise(1), layers.GaussianDropout(0.1), layers.SpatialDropout1D(0.1)),
            layers.ActivityRegularization(),
            *(layers.Lambda(tf.sin), layers.Lambda(tf.sin, mask=lambda _, mask: mask)),
        ]
        return [getattr(layer(masked(tf, STEPS, IS_REAL)), "_keras_mask", None) for layer in stock]

    agree(program)


def test_merging_functions():
    def program(tf):
        pair = [tf.constant(x) for x in PAIR]
        layers = tf.keras.layers
        stock = [getattr(layers, name.lower())(pair) for name in MERGES]
        return stock, layers.concatenate(pair, 1), layers.dot(pair, (1, 1), normalize=True)

    agree(program)


def test_preprocessing_layers_take_plain_lists():
    def program(tf):
        layers = tf.keras.layers
        return [
            layers.CategoryEncoding(4, "one_hot")([3, 2, 0]),
            layers.CategoryEncoding(4, "count")([[1, 1], [0, 3]], count_weights=floats(2, 2)),
            layers.Rescaling(0.5)([[1, 2]]),
        ]

    agree(program)


def test_lambda():
    def scaled(pair, factor, training=None):
        return {"sum": (pair[0] + pair[1]) * factor, "first": pair[0] * (2 if training else 3)}

    for training in (True, False):
        layer_agrees(
            lambda tf: tf.keras.layers.Lambda(scaled, arguments={"factor": 0.5}),
            PAIR,
            training=training,
        )


def dense_and_batch_norm(layers, keras):
    return keras.Sequential([layers.Dense(3), layers.BatchNormalization(momentum=0.5)])


@pytest.mark.parametrize(
    ("inner", "inputs", "arguments"),
    [
        (lambda layers, _: layers.Dense(2, "tanh"), STEPS, {}),
        (lambda layers, _: layers.Conv1D(2, 2), IMAGES, {}),
        (lambda layers, _: layers.BatchNormalization(momentum=0.5), IMAGES, TRAINING),
        (lambda layers, _: layers.BatchNormalization(), STEPS, {}),
        (lambda layers, _: layers.GRU(2), IMAGES, {"mask": floats(2, 3, 4) > 0}),
        (dense_and_batch_norm, IMAGES, TRAINING),
    ],
)
def test_time_distributed(inner, inputs, arguments):
    def make(tf):
        as_in_keras_3_16 = {"drops_mask": True} if tf.__name__ == "tideflow" else {}
        return tf.keras.layers.TimeDistributed(inner(tf.keras.layers, tf.keras), **as_in_keras_3_16)

    layer_agrees(make, inputs, tolerance=1e-4, **arguments)


def test_a_functional_model_of_them_trains_alike():
    def program(tf):
        keras = tf.keras
        layers, K = keras.layers, keras.backend
        step = keras.Input((6,))
        encoder = keras.Model(step, layers.PReLU()(layers.BatchNormalization()(step)))
        sequence, other = keras.Input((4, 6)), keras.Input((4, 6))
        x = layers.TimeDistributed(encoder)(layers.Rescaling(0.5)(sequence))
        x = layers.add([x, layers.Attention(use_scale=True)([x, other])])
        x = layers.Lambda(lambda x: K.sum(K.square(x), axis=1), output_shape=(6,))(x)
        x = layers.concatenate([keras.ops.tanh(x), layers.Reshape((-1,))(other)])
        model = keras.Model([sequence, other], layers.Dense(1)(layers.UnitNormalization()(x)))
        if tf.__name__ == "tideflow":
            model = keras.models.clone_model(model)
        set_equal_weights(model)
        model.compile("sgd", "mse")
        history = model.fit(PAIR, floats(3, 1), epochs=2, shuffle=False, verbose=0).history
        described = str(K.int_shape(x)), K.is_keras_tensor(x), K.is_keras_tensor(tf.ones(1))
        return history["loss"], model.get_weights(), model.predict(PAIR, verbose=0), described

    agree(program, tolerance=1e-4)


@pytest.mark.parametrize("axis", [-1, None, 1, (1, 2)])
@pytest.mark.parametrize("source", ["array", "batches", "dataset"])
def test_normalization_adapts(axis, source):
    values = floats(7, 3, 2) * 3 + 5

    def program(tf):
        layer = tf.keras.layers.Normalization(axis)
        if source == "dataset":
            layer.adapt(tf.data.Dataset.from_tensor_slices((values, np.arange(7))).batch(3))
        else:
            layer.adapt(values if source == "array" else iter([values[:2], values[2:]]))
        return layer(values), layer.mean, layer.variance, layer.get_weights()

    agree(program)


@pytest.mark.parametrize(
    ("name", "arguments", "shape"),
    [
        ("GaussianNoise", {}, (200, 2, 100)),
        ("GaussianDropout", {}, (200, 2, 100)),
        ("SpatialDropout1D", {}, (200, 2, 100)),
        ("SpatialDropout2D", {}, (200, 2, 2, 100)),
        ("SpatialDropout2D", {"data_format": "channels_first"}, (200, 100, 2, 2)),
    ],
)
def test_noise_has_the_same_mean_and_spread(name, arguments, shape):
    def program(tf):
        tf.keras.utils.set_random_seed(0)
        layer = getattr(tf.keras.layers, name)(0.3, **arguments)
        y = np.asarray(layer(tf.ones(shape), training=True))
        return y.mean(), [y.std(axis).mean() for axis in range(y.ndim)]

    agree(program, tolerance=0.01)


def test_einsum_dense_starts_at_the_scale_of_its_fans():
    def program(tf):
        tf.keras.utils.set_random_seed(0)
        layer = tf.keras.layers.EinsumDense("abc,dec->abde", (None, 8, 50))
        layer.build((None, 3, 60))
        return np.log(layer.get_weights()[0].std())

    agree(program, tolerance=0.01)
