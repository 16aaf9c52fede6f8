"""Initializers, regularizers and constraints."""

import pickle

import numpy as np
import pytest
from reference import agree, layer_agrees
from support import floats


@pytest.mark.parametrize("penalty", ["l1", "l2", "L1L2"])
def test_penalties_on_weights_and_outputs(penalty):
    def make(tf):
        return tf.keras.layers.Dense(
            4,
            "tanh",
            kernel_regularizer=penalty,
            bias_regularizer=tf.keras.regularizers.L1L2(0.1, 0.2),
            activity_regularizer=getattr(tf.keras.regularizers, penalty)(0.3),
        )

    layer_agrees(make, floats(5, 3))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("NonNeg", {}),
        ("MaxNorm", {}),
        ("MaxNorm", {"max_value": 1.5, "axis": [0, 1]}),
        ("UnitNorm", {"axis": 1}),
        ("MinMaxNorm", {"min_value": 1.2, "max_value": 1.6, "rate": 0.5}),
    ],
)
def test_constraints(name, arguments):
    weight = floats(4, 3, 2)
    agree(lambda tf: getattr(tf.keras.constraints, name)(**arguments)(tf.constant(weight)))


def test_initializers_without_draws():
    def program(tf):
        module = tf.keras.initializers
        stock = [module.Zeros(), module.Ones(), module.Constant(0.3), module.Identity(2.0)]
        return [initializer((3, 4)) for initializer in stock]

    agree(program)


@pytest.mark.parametrize(
    "name",
    [
        *("random_uniform", "random_normal", "truncated_normal", "variance_scaling", "orthogonal"),
        *("glorot_uniform", "glorot_normal", "he_uniform", "he_normal"),
        *("lecun_uniform", "lecun_normal"),
    ],
)
def test_random_initializers_have_the_same_spread_and_config(name):
    def program(tf):
        tf.keras.utils.set_random_seed(0)
        initializer = tf.keras.initializers.get(name)
        values = np.asarray(initializer((3, 3, 60, 100)))
        config = initializer.get_config()
        known = {key: config[key] for key in config if not key.endswith("_axes")}
        return np.log(values.std()), np.log(np.quantile(np.abs(values), 0.99)), known

    agree(program, tolerance=0.01)


def test_they_can_be_pickled():
    def program(tf):
        given = [tf.keras.regularizers.L2(0.5), tf.keras.constraints.MaxNorm(1.0)]
        ones = pickle.loads(pickle.dumps(tf.keras.initializers.Ones()))((2, 2))
        return [twin(ones) for twin in pickle.loads(pickle.dumps(given))]

    agree(program)
