"""The layers that change images at random. A factor whose ends are equal leaves nothing to draw."""

import numpy as np
import pytest
from layer_configs import configs_carry_over
from reference import agree

import tideflow as tf
from tideflow.keras import layers

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 5, 7, 2)).astype(np.uint8)
RANDOM = [
    ("RandomFlip", ("horizontal",)),
    ("RandomRotation", (0.1,)),
    ("RandomZoom", (0.3,)),
    ("RandomTranslation", (0.2, (0, 0.3))),
    ("RandomBrightness", (0.2,)),
    ("RandomContrast", (0.5,)),
]


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize("fill_mode", ["reflect", "constant", "nearest"])
def test_moved_images(fill_mode, interpolation):
    def program(tf):
        layers = tf.keras.layers
        common = {"fill_mode": fill_mode, "interpolation": interpolation, "fill_value": 9.0}
        fixed = [
            layers.RandomRotation((0.11, 0.11), **common),
            layers.RandomZoom((0.41, 0.41), **common),
            layers.RandomZoom((-0.31, -0.31), (0.9, 0.9), **common),
            layers.RandomTranslation((0.26, 0.26), (-0.4, -0.4), **common),
        ]
        return [[layer(IMAGES), layer(IMAGES[0])] for layer in fixed]

    agree(program, tolerance=1e-3)


def test_wrapping_rolls_the_image():
    layer = layers.RandomTranslation((0.4, 0.4), (-1 / 7, -1 / 7), fill_mode="wrap")
    np.testing.assert_allclose(layer(IMAGES), np.roll(IMAGES, (2, -1), (1, 2)), atol=1e-3)


def test_brightness():
    agree(lambda tf: tf.keras.layers.RandomBrightness((0.3, 0.3))(IMAGES.astype("float32")))


@pytest.mark.parametrize(("name", "arguments"), RANDOM)
def test_draws_have_the_same_mean_and_spread(name, arguments):
    def program(tf):
        tf.keras.utils.set_random_seed(0)
        layer = getattr(tf.keras.layers, name)(*arguments)
        y = np.asarray(layer(np.repeat(IMAGES[:1].astype("float32"), 4000, axis=0))) / 255
        return y.mean(0), y.std(0)

    agree(program, tolerance=0.02)


@pytest.mark.parametrize(("name", "arguments"), RANDOM)
def test_only_inference_leaves_images_alone(name, arguments):
    configs_carry_over(lambda tf: getattr(tf.keras.layers, name)(*arguments, name="change"))
    tf.random.set_seed(0)
    model = tf.keras.Sequential([layers.Input((None, None, 2)), getattr(layers, name)(*arguments)])
    np.testing.assert_array_equal(model.predict(IMAGES), IMAGES)

    any_size = tf.TensorSpec([None, None, None, 2], tf.uint8)
    change = tf.function(model, input_signature=[any_size])
    many = np.repeat(IMAGES, 8, axis=0)
    assert not np.array_equal(change(many), change(many))
    assert change(IMAGES[:0]).shape == (0, 5, 7, 2)
    assert getattr(layers, name)(*arguments, dtype="float64")(IMAGES).dtype == tf.float64


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: layers.RandomRotation(20), r"factor must be one or two numbers in \[-1, 1\]"),
        (lambda: layers.RandomContrast((-0.1, 0.1)), "must not be negative"),
        (lambda: layers.RandomBrightness(0.1, (1, 0)), "value_range"),
        (lambda: layers.RandomTranslation(0.1), "width_factor"),
        (lambda: layers.RandomFlip("sideways"), "horizontal_and_vertical"),
        (lambda: layers.RandomZoom(0.1, data_format="channels_first"), "data_format"),
        (lambda: layers.RandomFlip()(IMAGES[0, 0]), r"\[height, width, channels\]"),
    ],
)
def test_errors(make, words):
    with pytest.raises(ValueError, match=words):
        make()
