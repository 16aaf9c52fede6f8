"""Tensors and variables as Python objects."""

import copy
import operator

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf

A, B = np.abs(floats(3, 3, seed=1)) + 1, np.abs(floats(3, 3, seed=2)) + 1
CUBE = floats(3, 4, 5)
BOTH = pytest.mark.parametrize("make", [tf.constant, tf.Variable])


@BOTH
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
    ],
)
def test_binary_operators_work_from_both_sides(make, name):
    op = getattr(operator, name)
    for result in (op(make(A), make(B)), op(make(A), B), op(A, make(B)), op(A.tolist(), make(B))):
        assert isinstance(result, tf.Tensor)
        assert_close(result, op(A, B))


@BOTH
def test_unary_and_logical_operators(make):
    assert_close([-make(A), +make(A), abs(make(-A))], [-A, A, A])
    p, q = A > 1.5, B > 1.5
    assert_close([make(p) & q, p | make(q), make(p) ^ q, ~make(p)], [p & q, p | q, p ^ q, ~p])


def test_other_objects_are_unequal_and_no_operands():
    x = tf.constant(1)
    assert operator.eq(x, None) is False
    assert operator.ne(x, object()) is True
    with pytest.raises(TypeError, match="unsupported operand"):
        x + object()


@BOTH
@pytest.mark.parametrize(
    "key",
    [
        1,
        (),
        None,
        ([],),
        ([2, 0],),
        np.array([2, 0]),
        [[2], [0]],
        [True] * len(CUBE),
        np.int64(-1),
        CUBE > 0,
        np.s_[::-1, 1:3],
        np.s_[..., None, -2],
        np.s_[[0, 1], :, [4, 2]],
    ],
)
def test_indexing_follows_numpy(make, key):
    assert_close(make(CUBE)[key], CUBE[key])


def test_indices_may_be_tensors():
    one = tf.constant(1)
    assert_close(tf.constant(CUBE)[one, one : one + 2], CUBE[1, 1:3])
    assert ["a", "b"][one] == "b"


@BOTH
def test_python_conversions(make):
    assert (int(make(2.7)), float(make([2])), bool(make(0)), len(make(CUBE))) == (2, 2.0, False, 3)
    assert f"{make(1 / 3):.2f} {make([1, 2])}" == "0.33 [1 2]"
    assert_close(list(make(CUBE)), CUBE)
    assert_close(np.mean(make(A)), A.mean())
    for convert, value in [(bool, A), (float, A), (len, 1), (iter, 1), (range, 1.0), (hash, 1)]:
        with pytest.raises(TypeError):
            convert(make(value))


def test_printing():
    x = tf.constant([1.0, 2.0])
    assert str(x) == "tf.Tensor([1. 2.], shape=(2,), dtype=float32)"
    assert repr(x) == "<tf.Tensor: shape=(2,), dtype=float32, numpy=array([1., 2.], dtype=float32)>"
    assert repr(tf.Variable([1], name="v")).startswith("<tf.Variable 'v:0' shape=(1,) dtype=int32")


def test_dtypes_compare_with_numpys_and_with_names():
    dtype = tf.constant(1.0).dtype
    assert dtype is tf.float32
    assert dtype == np.float32
    assert dtype == "float32"
    assert np.dtype("float32") == dtype
    assert dtype not in (tf.float64, "int32", "nonsense", None)
    assert (tf.uint8.max, tf.int64.size, tf.bool.is_integer) == (255, 8, False)
    assert tf.as_dtype(float) is tf.as_dtype(np.dtype(">f4")) is tf.float32


def test_shapes():
    shape = tf.constant(CUBE).shape
    assert shape == (3, 4, 5)
    assert shape == [3, 4, 5]
    assert (shape[-1], shape.rank, shape.num_elements(), str(shape)) == (5, 3, 60, "(3, 4, 5)")
    assert (1,) + shape[1:] + [2] == tf.TensorShape([1, 4, 5, 2])
    assert np.zeros(shape).shape == (3, 4, 5)
    assert tf.TensorSpec([None, 4, 5]).is_compatible_with(tf.constant(CUBE))
    assert not shape.is_compatible_with([None, 4])
    with pytest.raises(ValueError, match="rank"):
        tf.TensorSpec(None).shape.as_list()


@BOTH
def test_references_are_hashable(make):
    a, b = make(1), make(1)
    assert {a.ref(): "a", b.ref(): "b"}[a.ref()] == "a"
    assert a.ref().deref() is a


def test_assignments():
    v = tf.Variable([1, 2], dtype=tf.float64, trainable=False, name="v")
    before = v.value()
    assert v.assign([3, 4]).assign_add([1, 1]).assign_sub(np.array([2, 0])) is v
    assert_close([v, before], [[2, 5], [1, 2]])
    assert (v.dtype, v.shape, v.trainable, v.name) == (tf.float64, (2,), False, "v:0")
    with pytest.raises(ValueError, match=r"\[3\]"):
        v.assign([1, 2, 3])
    with pytest.raises(RuntimeError, match="assign_add"):
        v += 1


def test_a_deep_copy_is_another_variable():
    v = tf.Variable(1.0, trainable=False)
    twin = copy.deepcopy(v).assign_add(1)
    assert (v, twin, twin.trainable) == (1, 2, False)


def test_partial_assignments():
    v = tf.Variable(lambda: tf.zeros([3, 2]))
    v[0, 1:].assign([5])
    v.scatter_update(tf.IndexedSlices([[1, 1]], [1]))
    v.scatter_add(tf.IndexedSlices([[1, 2], [1, 2]], [2, 2]))
    v.scatter_sub(tf.IndexedSlices([[1, 0]], [2]))
    assert_close(v, [[0, 5], [1, 1], [1, 4]])
    v.scatter_nd_update(indices=[[0, 0]], updates=[7])
    v.scatter_nd_add([[1, 0]], [2]).scatter_nd_sub([[2, 1]], [1])
    assert_close(v, [[7, 5], [3, 1], [1, 3]])


def test_nest_walks_dicts_in_order_of_their_keys():
    structure = {"b": (1, [2]), "a": 3}
    assert tf.nest.flatten(structure) == [3, 1, 2]
    assert tf.nest.map_structure(operator.add, structure, structure) == {"b": (2, [4]), "a": 6}
    with pytest.raises(ValueError, match="differ"):
        tf.nest.map_structure(operator.add, structure, {"a": 1, "c": (1, [2])})
    with pytest.raises(ValueError, match="3 leaves"):
        tf.nest.pack_sequence_as(structure, [1])


@BOTH
@pytest.mark.parametrize("key", [[], [0, 1], [np.int64(1), slice(2)], [..., None, tf.constant(1)]])
def test_a_list_of_basic_indices_is_a_tuple(make, key):
    assert_close(make(CUBE)[key], CUBE[tuple(key)])


def test_set_shape_checks_compatibility():
    x = tf.ones([2, 3])
    x.set_shape([None, 3])
    with pytest.raises(ValueError, match="set_shape"):
        x.set_shape([None, 4])


def test_optional_arguments_of_variables():
    v = tf.Variable([1.0], shape=[1], constraint=None)
    assert v.assign([2.0], use_locking=False, name="set", read_value=False) is None
    assert v.assign_add([1.0], read_value=True) is v
    assert_close(v, [3])
    with pytest.raises(ValueError, match="`use_locking`"):
        v.assign_sub([1.0], use_locking=True)
    with pytest.raises(ValueError, match="`shape`"):
        tf.Variable([1.0], shape=[None])
    positive = tf.Variable([1.0], constraint=tf.abs)
    tf.keras.optimizers.SGD(1.0).apply([tf.constant([3.0])], [positive])
    assert_close([positive, positive.constraint([-4.0])], [[2], [4]])
    assert v.constraint is None
