import sys
import warnings

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf


@in_every_mode
def test_reading_and_writing(mode):
    def run(x):
        array = tf.TensorArray(tf.float32, size=4, clear_after_read=True).unstack(x)
        array = array.write(3, x[0] * 2).scatter([1, 0], x[1:]).identity()
        array.close()
        return array.stack(), array.read(1), array.read(1), array.gather([3, 2]), array.concat()

    x = floats(3, 2)
    rows = np.stack([x[2], x[1], x[2], x[0] * 2])
    assert_close(run_in(mode, run, x), [rows, rows[1], rows[1], rows[[3, 2]], rows.ravel()])


@in_every_mode
def test_pieces_of_different_lengths(mode):
    def run(x):
        array = tf.TensorArray(x.dtype, 2).split(x, [1, 3])
        return array.read(1), array.concat(), array.size()

    assert_close(run_in(mode, run, [1, 2, 3, 4]), [[2, 3, 4], [1, 2, 3, 4], 2])


def test_numbers_take_the_arrays_dtype():
    array = tf.TensorArray(tf.float64, 3, element_shape=[]).write(0, 1).write(2, np.float32(0.5))
    assert array.stack().dtype == array.dtype == tf.float64
    assert_close(array.stack(), [1, 0, 0.5])


def test_the_element_shape_is_what_is_known_so_far():
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=tf.TensorShape(None))
    assert array.dynamic_size
    assert array.element_shape == tf.TensorShape(None)
    assert array.element_shape.rank is None
    written = array.write(0, [1.0, 2.0])
    assert repr(written) == "<tf.TensorArray: element_shape=(2,), dtype=float32>"
    written.mark_used()


@in_every_mode
def test_an_array_grows_in_a_loop(mode):
    def collatz(n):
        def body(n, seen):
            n = tf.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1)
            return n, seen.write(seen.size(), n)

        seen = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
        invariants = [n.shape, tf.TensorShape(None)]
        return tf.while_loop(lambda n, _: n > 1, body, [n, seen], invariants)[1].stack()

    assert_close(run_in(mode, collatz, 6), [3, 10, 5, 16, 8, 4, 2, 1])


@in_every_mode
def test_a_grid_reads_and_writes_one_array(mode):
    def run(x):
        width, count = tf.shape(x)[1], tf.size(x)

        def body(i, states):
            above = tf.cond(i >= width, lambda: states.read(i - width), lambda: 0.0)
            left = tf.cond(i % width > 0, lambda: states.read(i - 1), lambda: 0.0)
            return i + 1, states.write(i, tf.reshape(x, [-1])[i] + above + left)

        with tf.GradientTape() as tape:
            tape.watch(x)
            states = tf.TensorArray(tf.float32, count, element_shape=[])
            _, states = tf.while_loop(lambda i, _: i < count, body, (0, states))
            grid = tf.reshape(states.stack(), tf.shape(x))
        return grid, tape.gradient(grid, x)

    assert_close(run_in(mode, run, tf.ones([2, 2])), [[[1, 2], [2, 5]], [[5, 2], [2, 1]]])


@in_every_mode
def test_a_slot_gets_a_gradient_for_each_read(mode):
    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            array = tf.TensorArray(tf.float32, 3).unstack(x)
            y = array.read(0) + array.read(2) * 3 + array.read(2)
        return tape.gradient(y, x)

    assert_close(run_in(mode, run, floats(3)), [1, 0, 4])


def test_an_array_is_a_leaf_and_crosses_a_compiled_function():
    @tf.function
    def put(arrays, index, value):
        return tf.nest.map_structure(lambda array: array.write(index, value), arrays)

    arrays = {"a": tf.TensorArray(tf.float32, 3).unstack([1.0, 2.0, 3.0])}
    assert tf.nest.flatten(arrays) == [arrays["a"]]
    x = tf.constant(7.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        written = put(put(arrays, tf.constant(0), x), tf.constant(2), x * x)["a"].stack()
    assert_close([written, tape.gradient(written, x)], [[7, 2, 49], 15])
    assert_close(arrays["a"].stack(), [1, 2, 3])
    assert put.experimental_get_tracing_count() == 1


@in_every_mode
@pytest.mark.parametrize("index", [3, -1])
def test_a_read_outside_names_the_array(mode, index):
    def run(x, i):
        return tf.TensorArray(tf.float32, 3, name="scores").unstack(x).read(i)

    with pytest.raises(IndexError, match=f"scores.*{index}"):
        run_in(mode, run, floats(3), index)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tf.TensorArray(tf.float32), "give a size"),
        (lambda: tf.TensorArray(tf.float32, 1, flow=0.0), "flow"),
        (
            lambda: tf.TensorArray(tf.float32, 1).write(0, tf.constant(1)),
            "float32.*int32|int32.*32",
        ),
        (lambda: tf.TensorArray(tf.float32, 1).write(1, 1.0), r"index 1.*\[0, 1\)"),
        (lambda: tf.TensorArray(tf.float32, 1, element_shape=[2]).write(0, [1.0]), r"\[2\]"),
    ],
)
def test_a_misuse_says_what_is_wrong(call, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=words):
        call()


@in_every_mode
def test_a_dropped_write_warns_once(mode):
    def run(x):
        array = tf.TensorArray(tf.float32, 3, element_shape=[])
        array.write(0, x)
        array.write(1, x)
        return array.stack()

    with pytest.warns(UserWarning, match="write") as caught:
        assert_close(run_in(mode, run, 1.0), [0, 0, 0])
    assert len(caught) == 1


def test_no_warning_for_a_write_that_is_marked_used_or_dropped_by_an_exception():
    array = tf.TensorArray(tf.float32, 2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        array.write(0, 1.0).mark_used()
        with pytest.raises(ZeroDivisionError):
            print(array.write(0, 1.0), 1 / 0)
    assert caught == []


def test_a_dropped_write_cannot_raise_so_an_error_filter_reports_it(monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", reports.append)
    array = tf.TensorArray(tf.float32, 2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        array.write(0, 1.0)
    assert [report.exc_type for report in reports] == [UserWarning]
