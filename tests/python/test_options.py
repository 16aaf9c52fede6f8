"""The constructor arguments of the stock layers and optimizers."""

import pytest

import tideflow as tf
from tideflow.keras import Sequential, layers, optimizers

WINDOW = {"strides": (1, 2), "padding": "same", "data_format": "channels_last"}
OPTIONS = [
    (optimizers.Optimizer, {"clipvalue": 1.0, "weight_decay": 0.5}),
    (optimizers.SGD, {"momentum": 0.9, "nesterov": True, "clipnorm": 1.0, "name": "descent"}),
    (
        optimizers.Adam,
        {"beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.1, "amsgrad": True, "global_clipnorm": 2.0},
    ),
    (layers.Dense, {"units": 2, "activation": tf.tanh, "use_bias": False, "dtype": "float64"}),
    (
        layers.Dense,
        {
            "units": 2,
            "kernel_regularizer": None,
            "bias_constraint": None,
            "activity_regularizer": None,
        },
    ),
    (
        layers.Conv2D,
        {"filters": 2, "kernel_size": (3, 1), "dilation_rate": (1, 1), "groups": 2, **WINDOW},
    ),
    (layers.MaxPooling2D, {"pool_size": (3, 2), **WINDOW}),
    (layers.AveragePooling2D, {"pool_size": (3, 2), **WINDOW}),
    (layers.GlobalAveragePooling2D, {"keepdims": True, "data_format": "channels_last"}),
    (layers.Flatten, {"data_format": "channels_last"}),
    (layers.Activation, {"activation": tf.tanh}),
    (layers.Dropout, {"rate": 0.25, "noise_shape": (None, 1), "seed": 3}),
]


def make(kind, options):
    return kind(0.1, **options) if issubclass(kind, optimizers.Optimizer) else kind(**options)


@pytest.mark.parametrize(("kind", "options"), OPTIONS)
def test_options_can_be_read_but_not_changed(kind, options):
    made = make(kind, options)
    for name, value in options.items():
        with pytest.raises(AttributeError, match=f"`{name}`"):
            setattr(made, name, 7)
        assert getattr(made, name) == value


@pytest.mark.parametrize(("kind", "options"), [*OPTIONS, (layers.Layer, {}), (Sequential, {})])
def test_an_unknown_keyword_is_named(kind, options):
    with pytest.raises(TypeError, match=f"{kind.__name__} does not take the argument `colour`"):
        make(kind, {**options, "colour": "red"})


def test_a_subclass_may_store_an_option_again():
    class Remembering(layers.Dense):
        def __init__(self, units):
            super().__init__(units)
            self.units = units

    assert Remembering(3).units == 3


def test_an_unknown_choice_is_named():
    with pytest.raises(ValueError, match=r"`data_format`.*channels_first"):
        layers.Flatten(data_format="NCHW")


@pytest.mark.parametrize(
    "first",
    [
        lambda: layers.Flatten(input_shape=(2, 3)),
        lambda: layers.InputLayer((6,)),
        lambda: layers.InputLayer(input_shape=(6,)),
    ],
)
def test_an_input_shape_builds_a_sequential(first):
    model = Sequential([first(), layers.Dense(4, name="head", input_shape=(9,))])
    assert model.get_layer("head").kernel.shape == (6, 4)


def test_get_layer():
    model = Sequential([layers.Flatten(), layers.Dense(1)])
    assert [model.get_layer(index=0), model.get_layer(index=-1)] == model.layers
    for arguments in ({"name": "absent"}, {"index": 2}, {}):
        with pytest.raises(ValueError, match="get_layer"):
            model.get_layer(**arguments)
