"""Values into tensors and out again, and which of them share memory."""

import copy
import gc
import mmap
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import assert_close

import tideflow as tf

DTYPES = ["float32", "float64", "int32", "int64", "uint8", "bool"]


@pytest.mark.parametrize(
    ("value", "dtype", "shape"),
    [
        (1, tf.int32, ()),
        (2**31, tf.int64, ()),
        (1.5, tf.float32, ()),
        (True, tf.bool, ()),
        ("é", tf.string, ()),
        ([], tf.float32, (0,)),
        ([[], []], tf.float32, (2, 0)),
        ([[1, 2.5], (3, 4)], tf.float32, (2, 2)),
        (range(3), tf.int32, (3,)),
        (np.float64(1), tf.float64, ()),
        (np.arange(3), tf.int64, (3,)),
        ([np.zeros(2), np.ones(2)], tf.float64, (2, 2)),
        (np.array([["a", "bc"]]), tf.string, (1, 2)),
        (np.zeros((0, 2), "S1"), tf.string, (0, 2)),
        (tf.TensorShape([4, 5]), tf.int32, (2,)),
    ],
)
def test_a_value_alone_gets_tensorflows_dtype(value, dtype, shape):
    tensor = tf.constant(value)
    assert (tensor.dtype, tensor.shape) == (dtype, shape)


@settings(derandomize=True, deadline=None, database=None)
@given(
    arrays(st.sampled_from(DTYPES), array_shapes(min_dims=0, min_side=0)),
    st.sampled_from(
        [np.asarray, np.transpose, np.flip, lambda a: a.astype(a.dtype.newbyteorder())]
    ),
)
def test_arrays_of_any_layout_come_back_unchanged(array, view):
    source = view(array)
    tensor = tf.constant(source)
    for result in (tensor.numpy(), np.asarray(tensor), np.from_dlpack(tensor)):
        assert result.dtype == array.dtype
        assert result.shape == source.shape
        np.testing.assert_array_equal(result, source)


def test_operands_adapt_to_the_tensor_without_losing_precision():
    double = tf.constant([0.0], tf.float64)
    assert (double + 0.1).numpy()[0] == 0.1
    assert ([0.1] + double).numpy()[0] == 0.1  # noqa: RUF005
    assert (np.ones(2) * tf.ones(2)).dtype == tf.float32
    assert (tf.constant(1, tf.int64) + 2**40).numpy() == 2**40 + 1


def test_a_tensor_never_adapts():
    for single in (tf.constant(1.0), tf.identity(1.0), tf.cast(1.0, tf.float32)):
        with pytest.raises(TypeError, match="float64"):
            single + tf.constant(1.0, tf.float64)


def test_tensors_in_a_list_are_stacked_and_get_gradients():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        matrix = tf.convert_to_tensor([[x, 1], [2, x * x]])
    assert_close(matrix, [[3, 1], [2, 9]])
    assert_close(tape.gradient(matrix, x), 7)


def test_constant_takes_a_dtype_and_a_shape():
    assert_close(tf.constant(7, shape=[2, 1]), [[7], [7]])
    assert_close(tf.constant([1, 2, 3, 4], tf.float64, (2, 2)), [[1, 2], [3, 4]])
    assert_close(tf.constant(np.array([1.5], np.float16), tf.float32), [1.5])
    assert_close(tf.constant(np.array([1.5]), tf.int32), [1])
    assert_close(tf.constant(np.array([3], np.uint64), tf.int32), [3])
    assert tf.constant([1, 0], tf.bool).numpy().tolist() == [True, False]
    assert tf.constant([], tf.string).dtype == tf.string


def holding_itself():
    values = [tf.constant(1)]
    values.append(values)
    return values


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([[1, 2], [3]],), ValueError, "not rectangular"),
        (([1, [2]],), ValueError, "not rectangular"),
        (([1, "a"],), TypeError, "mixes"),
        (([1, None],), TypeError, "None"),
        (({"a": 1},), TypeError, "dict"),
        ((1j,), TypeError, "complex"),
        ((2**64,), ValueError, "does not fit"),
        ((300, tf.uint8), ValueError, "300"),
        ((np.array([2**40]), tf.int32), ValueError, "int32"),
        ((np.array([2**63], np.uint64), tf.int64), ValueError, "int64"),
        ((1.5, tf.int32), TypeError, "int32"),
        ((np.zeros(2, np.float16),), TypeError, "float16"),
        ((np.datetime64("2020"),), TypeError, "datetime"),
        ((np.array([object()]),), TypeError, "numbers or strings"),
        ((tf.constant(1), tf.float32), ValueError, "tf.cast"),
        (([1, 2, 3], None, [2, 2]), ValueError, r"\[2, 2\]"),
        ((holding_itself(),), RecursionError, "nested"),
    ],
)
def test_what_cannot_be_a_tensor_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        tf.constant(*arguments)


def test_strings_are_bytes():
    assert tf.constant("é").numpy() == "é".encode()
    words = tf.constant([b"a\0\xff", "b"])
    assert words.numpy().dtype == object
    assert np.asarray(words).tolist() == [b"a\0\xff", b"b"]
    assert (words == "b").numpy().tolist() == [False, True]


def test_any_nonzero_byte_is_true():
    flags = tf.constant(np.array([0, 2], np.uint8).view(bool))
    assert_close(tf.cast(flags, tf.int32), [0, 1])


def test_numpy_gives_a_writable_copy_or_a_scalar():
    tensor = tf.constant([1.0, 2.0])
    tensor.numpy()[0] = 9
    np.array(tensor)[1] = 9
    assert_close(tensor, [1, 2])
    for dtype in DTYPES:
        assert type(tf.ones([], dtype).numpy()) is np.dtype(dtype).type


@pytest.mark.parametrize(
    "export", [np.asarray, np.from_dlpack, lambda t: np.asarray(memoryview(t))]
)
def test_views_share_memory_read_only_and_outlive_the_tensor(export):
    tensor = tf.range(1000.0)
    view = export(tensor)
    assert np.shares_memory(view, np.asarray(tensor))
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1
    del tensor
    gc.collect()
    assert_close(view, np.arange(1000))


def test_a_view_of_a_variable_keeps_its_value():
    variable = tf.Variable([1.0, 2.0])
    view = np.asarray(variable)
    variable.assign_add([1, 1])
    assert_close(view, [1, 2])


def test_later_writes_to_the_source_never_reach_the_tensor():
    source = np.ones(4, np.float32)
    frozen_view = source[:]
    frozen_view.flags.writeable = False
    tensors = [tf.constant(x) for x in (source, frozen_view, memoryview(source).toreadonly())]
    source[:] = 0
    assert_close(tensors, np.ones((3, 4)))


def test_immutable_memory_is_borrowed():
    for source in (
        np.frombuffer(np.arange(8.0).tobytes()),
        np.asarray(tf.range(8.0))[2:],
    ):
        tensor = tf.constant(source)
        assert np.shares_memory(np.asarray(tensor), source)
        before = source.copy()
        tf.Variable(tensor).assign_add(tf.ones_like(tensor))
        assert_close(source, before)


def test_a_read_only_map_is_copied_because_its_file_can_change(tmp_path):
    (tmp_path / "bytes").write_bytes(b"abcd")
    with open(tmp_path / "bytes", "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    tensor = tf.constant(np.frombuffer(mapped, np.uint8))
    (tmp_path / "bytes").write_bytes(b"wxyz")
    assert np.asarray(tensor).tobytes() == b"abcd"
    mapped.close()


def test_misaligned_memory_is_copied():
    source = np.frombuffer(b"\0" + np.arange(3.0).tobytes(), offset=1)
    assert_close(tf.constant(source) + 1, [1, 2, 3])


def test_dlpack_shares_on_request():
    source = np.arange(6.0).reshape(2, 3)
    assert np.shares_memory(np.asarray(tf.from_dlpack(source)), source)
    assert_close(tf.from_dlpack(source.T), source.T)
    dlpack = tf.experimental.dlpack
    assert_close(dlpack.from_dlpack(dlpack.to_dlpack(tf.constant(source))), source)
    with pytest.raises(TypeError, match="float32"):
        tf.from_dlpack(np.zeros(2, np.int16))


def test_tensors_pickle_and_copy():
    tensor = tf.constant([[1, 2]], tf.int64)
    for twin in (pickle.loads(pickle.dumps(tensor)), copy.copy(tensor), copy.deepcopy(tensor)):
        assert twin.dtype is tf.int64
        assert_close(twin, [[1, 2]])


@pytest.mark.parametrize("source", ["int8", "int16", "uint16", "uint32", "float16"])
@pytest.mark.parametrize("dtype", ["float32", "int32", "bool"])
def test_cast_takes_arrays_of_dtypes_that_tensors_lack(source, dtype):
    array = np.array([0, 2.5, 127]).astype(source)
    np.testing.assert_array_equal(tf.cast(array, dtype).numpy(), array.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("value", "hint", "dtype"),
    [
        (1, "float64", "float64"),
        (1.5, "int32", "float32"),
        ("a", "int32", "string"),
        (tf.ones(1), "float64", "float32"),
    ],
)
def test_a_dtype_hint_applies_only_where_it_can(value, hint, dtype):
    assert tf.convert_to_tensor(value, dtype_hint=hint).dtype.name == dtype
