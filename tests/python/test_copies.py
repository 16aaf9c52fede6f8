"""Pickles and deep copies of tensors, variables, modules and compiled functions."""

import copy
import pickle

import numpy as np
import pytest
from support import assert_close

import tideflow as tf

BY_BOTH = pytest.mark.parametrize(
    "twin_of", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"]
)


class Affine(tf.Module):
    def __init__(self):
        super().__init__(name="affine")
        self.weight = tf.Variable(2.0, name="weight")
        self.parts = {"same": self.weight, "owner": self}

    @tf.function
    def __call__(self, x):
        return self.weight * x


@tf.function
def halved(x):
    return x / 2


@BY_BOTH
@pytest.mark.parametrize("value", [np.float64(0.1), np.uint8([[1], [2]]), [b"a\0", b""], b"b\0"])
def test_a_tensor_keeps_its_dtype_shape_and_values(twin_of, value):
    tensor = tf.constant(value)
    twin = twin_of(tensor)
    assert (twin.dtype, twin.shape) == (tensor.dtype, tensor.shape)
    assert tf.reduce_all(twin == tensor)


@BY_BOTH
def test_a_variable_gets_a_value_of_its_own(twin_of):
    with tf.name_scope("counts"):
        variable = tf.Variable([1, 2], trainable=False, name="hits")
    variable.note = "mine"
    twin = twin_of(variable)
    twin.assign_add([1, 1])
    assert (twin.name, twin.trainable, twin.note) == ("counts/hits:0", False, "mine")
    assert_close([variable, twin], [[1, 2], [2, 3]])


@BY_BOTH
def test_a_variable_keeps_its_constraint(twin_of):
    twin = twin_of(tf.Variable(1.0, constraint=tf.keras.constraints.NonNeg()))
    tf.keras.optimizers.SGD(1.0).apply([tf.constant(5.0)], [twin])
    assert twin == 0


@BY_BOTH
def test_a_module_keeps_what_it_shares_and_compiles_for_its_own_variables(twin_of):
    module = Affine()
    assert module(tf.constant(1.0)) == 2
    twin = twin_of(module)
    twin.weight.assign(5.0)
    assert [module(tf.constant(1.0)), twin(tf.constant(1.0))] == [2, 5]
    assert twin.parts["same"] is twin.weight
    assert twin.parts["owner"] is twin
    assert (twin.name, len(twin.variables)) == ("affine", 1)


@BY_BOTH
def test_a_generator_goes_on_from_the_same_place(twin_of):
    generator = tf.random.Generator.from_seed(1)
    generator.normal([2])
    twin = twin_of(generator)
    assert_close(twin.normal([3]), generator.normal([3]))


@BY_BOTH
def test_compiled_functions_and_methods(twin_of):
    assert twin_of(halved)(tf.constant(3.0)) == 1.5
    assert twin_of(Affine().__call__)(tf.constant(3.0)) == 6


def test_what_cannot_be_copied_is_named():
    with pytest.raises(TypeError, match="Iterator"):
        copy.deepcopy(iter(tf.data.Dataset.range(2)))
