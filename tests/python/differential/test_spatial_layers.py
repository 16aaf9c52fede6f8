"""The layers and ops for sequences and images as grids."""

import numpy as np
import pytest
from layer_configs import configs_carry_over
from reference import agree, layer_agrees, set_equal_weights

RANDOM = np.random.default_rng(0)
SEQUENCES = RANDOM.normal(size=(2, 7, 4)).astype("float32")
IMAGES = RANDOM.normal(size=(2, 6, 7, 4)).astype("float32")
BYTES = RANDOM.integers(0, 256, (2, 5, 7, 3), dtype="uint8")


def penalties(*weights):
    return {f"{weight}_regularizer": "l2" for weight in (*weights, "bias", "activity")}


SAME = {"padding": "same"}
CASES = [
    ("Conv1D", (3, 2), {"padding": "causal", "dilation_rate": 2, **penalties("kernel")}),
    ("Conv1D", (4, 3, 2), {"groups": 2, "activation": "tanh", **SAME}),
    ("Conv2D", (3, (2, 3), (2, 1)), {**SAME, **penalties("kernel")}),
    ("Conv1DTranspose", (3, 3, 2), {"output_padding": 1, **penalties("kernel")}),
    ("Conv1DTranspose", (3, 2), SAME),
    ("Conv2DTranspose", (5, 4, 2), {"activation": "tanh", **SAME}),
    ("Conv2DTranspose", (2, (2, 3), (3, 2)), {"use_bias": False}),
    ("Conv2DTranspose", (2, 3, 2), {"output_padding": (0, 1), **SAME}),
    ("DepthwiseConv1D", (3, 2), {"depth_multiplier": 2, **penalties("depthwise")}),
    ("DepthwiseConv2D", (3, 2), SAME),
    ("DepthwiseConv2D", ((2, 3),), {"dilation_rate": 2, "depth_multiplier": 3}),
    ("SeparableConv1D", (3, 2), {"dilation_rate": 2, **SAME}),
    ("SeparableConv2D", (3, 3, 2), {"depth_multiplier": 2, **penalties("depthwise", "pointwise")}),
    ("MaxPooling1D", (), {}),
    ("MaxPooling2D", ((3, 2), 2), SAME),
    ("AveragePooling1D", (3, 2), SAME),
    ("AveragePooling2D", (2,), {}),
    ("GlobalMaxPooling1D", (), {"keepdims": True}),
    ("GlobalMaxPooling2D", (), {}),
    ("GlobalAveragePooling1D", (), {}),
    ("GlobalAveragePooling2D", (), {"keepdims": True}),
    ("ZeroPadding1D", ((0, 2),), {}),
    ("ZeroPadding2D", ((1, 2),), {}),
    ("ZeroPadding2D", (((1, 0), (2, 3)),), {}),
    ("Cropping1D", (), {}),
    ("Cropping2D", (((1, 0), (2, 3)),), {}),
    ("UpSampling1D", (3,), {}),
    ("UpSampling2D", ((2, 3),), {}),
    ("UpSampling2D", (), {"interpolation": "bilinear"}),
    ("Resizing", (4, 9), {}),
    ("Resizing", (4, 9, "nearest"), {"crop_to_aspect_ratio": True}),
    ("Resizing", (9, 4), {"pad_to_aspect_ratio": True, "fill_value": 0.5}),
    ("Flatten", (), {}),
]


@pytest.mark.parametrize(("name", "args", "kwargs"), CASES)
def test_layer(name, args, kwargs):
    def make(tf):
        return getattr(tf.keras.layers, name)(*args, **kwargs)

    layer_agrees(make, SEQUENCES if "1D" in name else IMAGES, steps=2, tolerance=1e-4)
    configs_carry_over(make)


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        case
        for case in {case[0]: case for case in CASES}.values()
        if case[0] not in ("Cropping1D", "UpSampling1D")
    ],
)
def test_channels_first_transposes(name, args, kwargs):
    """TensorFlow runs few of these on a CPU, so its answer is from the other format."""
    x = SEQUENCES if "1D" in name else IMAGES

    def program(tf):
        is_first = tf.__name__ == "tideflow"
        layer = getattr(tf.keras.layers, name)(
            *args, **kwargs, data_format="channels_first" if is_first else "channels_last"
        )
        given = np.moveaxis(x, -1, 1) if is_first else x
        layer(given)
        set_equal_weights(layer)
        y = layer(given).numpy()
        return np.moveaxis(y, 1, -1) if is_first else y

    agree(program)


@pytest.mark.parametrize("padding", ["valid", "same"])
def test_a_dilated_transpose(padding):
    """TensorFlow has none on a CPU, so it gets a kernel with zeros between the taps."""
    kernel = RANDOM.normal(size=(2, 3, 5, 4)).astype("float32")
    spread = np.zeros((4, 5, 5, 4), "float32")
    spread[::3, ::2] = kernel

    def program(tf):
        weights, rate = (kernel, (3, 2)) if tf.__name__ == "tideflow" else (spread, 1)
        layer = tf.keras.layers.Conv2DTranspose(
            5, weights.shape[:2], padding=padding, dilation_rate=rate, use_bias=False
        )
        layer.build(IMAGES.shape)
        layer.set_weights([weights])
        return layer(IMAGES)

    agree(program)


def test_global_average_leaves_out_masked_steps():
    mask = np.arange(7) % np.array([[2], [3]]) == 0
    layer_agrees(lambda tf: tf.keras.layers.GlobalAveragePooling1D(), SEQUENCES, mask=mask)


def test_convolution_ops():
    depthwise = RANDOM.normal(size=(3, 2, 4, 2)).astype("float32")
    pointwise = RANDOM.normal(size=(1, 1, 8, 3)).astype("float32")
    agree(
        lambda tf: [
            tf.nn.depthwise_conv2d(IMAGES, depthwise, [1, 2, 2, 1], "SAME"),
            tf.nn.depthwise_conv2d(IMAGES, depthwise, [1, 1, 1, 1], "VALID", dilations=[2, 2]),
            tf.nn.separable_conv2d(IMAGES, depthwise, pointwise, [1, 1, 1, 1], "VALID"),
            tf.nn.conv1d_transpose(SEQUENCES, depthwise[..., 0], [2, 14, 2], 2),
        ]
    )


@pytest.mark.parametrize("images", [BYTES, BYTES[0], np.float32(BYTES / 255)])
def test_image_ops(images):
    def program(tf):
        image = tf.image
        return [
            [
                image.resize(images, size, method, preserve_aspect_ratio=keeps)
                for size in ((3, 4), (11, 7), (10, 21), (1, 1))
                for method in ("bilinear", "nearest")
                for keeps in (False, True)
            ],
            image.resize_with_crop_or_pad(images, 8, 4),
            image.flip_left_right(images),
            image.flip_up_down(images),
            image.grayscale_to_rgb(image.rgb_to_grayscale(images)),
            [image.convert_image_dtype(images, dtype) for dtype in ("float32", "float64", "uint8")],
            image.convert_image_dtype(image.convert_image_dtype(BYTES, "int32"), "uint8"),
        ]

    agree(program, tolerance=2e-4)
