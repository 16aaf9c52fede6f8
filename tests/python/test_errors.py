"""Exceptions, warnings and settings."""

import warnings

import pytest

import tideflow as tf


@pytest.mark.parametrize(
    ("call", "builtin", "words"),
    [
        (lambda: tf.ones([2, 3]) @ tf.ones([2, 3]), ValueError, r"float32\[2, 3\]"),
        (lambda: tf.reduce_sum(tf.ones(2), axis=3), ValueError, "axis 3"),
        (lambda: tf.ones(2) + tf.ones(2, tf.int32), TypeError, "int32"),
        (lambda: tf.ones(2)[2], IndexError, "2"),
        (lambda: tf.ones([2**25, 2**25]), MemoryError, "33554432|bytes|memory"),
        (lambda: tf.debugging.check_numerics(tf.math.log(0.0), "log"), ArithmeticError, "log"),
        (lambda: tf.io.read_file(b"/absent/\xff"), FileNotFoundError, "absent"),
        (lambda: tf.device("gpu one").__enter__(), ValueError, "gpu one"),
        (lambda: tf.config.threading.set_inter_op_parallelism_threads(4), ValueError, "4"),
    ],
)
def test_an_error_is_both_tideflows_and_a_builtin(call, builtin, words):
    with pytest.raises(builtin, match=words) as error:
        call()
    assert isinstance(error.value, tf.errors.OpError)


def test_a_missing_device_warns_once_and_runs_on_the_cpu():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            with tf.device("/gpu:1"), tf.device("/CPU:0"):
                assert tf.add(1, 2) == 3
    assert [("/gpu:1" in str(w.message), w.filename) for w in caught] == [(True, __file__)]
    assert tf.config.list_physical_devices("GPU") == []
    assert [device.device_type for device in tf.config.list_physical_devices()] == ["CPU"]


def test_a_warning_can_be_made_an_error():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(UserWarning, match="gpu:7"), tf.device("/gpu:7"):
            pass


def test_scopes_end_when_a_block_raises():
    with pytest.raises(KeyError), tf.name_scope("outer"):
        raise KeyError
    with tf.name_scope("a"), tf.name_scope("b") as path:
        assert path == "a/b/"


def test_threads_and_instruction_sets():
    threading = tf.config.threading
    before = threading.get_intra_op_parallelism_threads()
    threading.set_intra_op_parallelism_threads(1)
    assert threading.get_intra_op_parallelism_threads() == 1
    threading.set_intra_op_parallelism_threads(before)
    assert tf.config.instruction_set() in tf.config.available_instruction_sets()


def test_the_lowest_integer_is_no_dilation():
    convolve = tf.function(lambda x: tf.nn.conv2d(x, x, 1, "SAME", dilations=-(2**63)))
    with pytest.raises(ValueError, match="too small"):
        convolve(tf.ones([1, 1, 1, 1]))


def test_elu_does_not_overflow_in_the_branch_that_it_drops():
    tf.debugging.enable_check_numerics()
    try:
        assert tf.nn.elu(100.0).numpy() == 100
    finally:
        tf.debugging.disable_check_numerics()


def test_squeeze_keeps_an_unknown_batch_unless_it_is_one():
    squeeze = tf.function(lambda x: tf.squeeze(x), input_signature=[tf.TensorSpec([None, 1])])
    assert squeeze(tf.ones([3, 1])).shape == (3,)
    with pytest.raises(ValueError, match="Name the axes"):
        squeeze(tf.ones([1, 1]))
