"""Loops and branches with TensorFlow's signatures. The C++ tests go deeper into their numbers."""

import collections
import gc
import weakref

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in, run_program

import tideflow as tf

Pair = collections.namedtuple("Pair", "first second")


@in_every_mode
def test_a_loop_keeps_the_containers_that_went_in(mode):
    def fibonacci(n):
        def body(i, pair, seen):
            numbers = [pair.second, pair.first + pair.second]
            return [i + 1, numbers, {"total": seen["total"] + pair.first, "last": i, "none": None}]

        initial = (0, Pair(0, 1), {"none": None, "last": -1, "total": 0})
        return tf.while_loop(lambda i, *_: i < n, body, initial)

    result = run_in(mode, fibonacci, 6)
    assert (type(result), type(result[1])) == (tuple, Pair)
    assert tf.nest.map_structure(lambda x: None if x is None else int(x), result) == (
        6,
        Pair(8, 13),
        {"none": None, "last": 5, "total": 12},
    )


@in_every_mode
def test_a_lone_variable_needs_no_list(mode):
    [power] = run_in(mode, lambda x: tf.while_loop(lambda p: p < 100, lambda p: p * x, [x]), 3)
    assert int(power) == 243


@in_every_mode
def test_numbers_arrays_and_variables_start_a_loop(mode):
    variable = tf.Variable([1.0, 2.0])

    def run(n):
        def body(i, array, value, _):
            return i + 1, array * 2, value + 1, 7

        return tf.while_loop(lambda i, *_: i < n, body, [0, np.ones(2), variable, 0.5])

    results = run_in(mode, run, 2)
    assert [x.dtype for x in results] == [tf.int32, tf.float64, tf.float32, tf.float32]
    assert_close(results, [2, [4, 4], [3, 4], 7])


@in_every_mode
@pytest.mark.parametrize(("start", "steps"), [(1.5, 3), (4.0, 1), (20.0, 0)])
def test_a_length_that_depends_on_data_is_differentiable(mode, start, steps):
    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            [y] = tf.while_loop(lambda y: y < 10, tf.square, [x])
        return y, tape.gradient(y, x)

    power = 2**steps
    assert_close(run_in(mode, run, start), [start**power, power * start ** (power - 1)])


@in_every_mode
def test_maximum_iterations_ends_a_loop(mode):
    def run(limit):
        return tf.while_loop(lambda _: True, lambda i: i + 2, [0], maximum_iterations=limit)

    assert_close(run_in(mode, run, 4), [8])


@in_every_mode
@pytest.mark.parametrize(
    "invariant", [tf.TensorShape([None]), tf.TensorSpec([None]), tf.TensorShape(None)]
)
def test_an_invariant_lets_a_carry_grow(mode, invariant):
    def run(n):
        return tf.while_loop(
            lambda i, _: i < n,
            lambda i, grown: (i + 1, {"b": tf.concat([grown["b"]] * 2, 0), "a": grown["a"]}),
            [0, {"b": tf.ones([1]), "a": tf.ones([2, 2])}],
            shape_invariants=(tf.TensorShape([]), {"a": tf.TensorShape([2, 2]), "b": invariant}),
        )[1]["b"]

    assert_close(run_in(mode, run, 3), np.ones(8))


@in_every_mode
@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda x: tf.cast(x, tf.float64), TypeError, "memory.*float32.*float64"),
        (lambda x: tf.concat([x, x], 0), ValueError, "memory.*shape_invariants"),
        (lambda x: (x, x), ValueError, "memory"),
    ],
)
def test_a_carry_that_changes_is_named(mode, change, error, words):
    def run(x):
        return tf.while_loop(lambda i, _: i < 2, lambda i, memory: (i + 1, change(memory)), (0, x))

    with pytest.raises(error, match=words):
        run_in(mode, run, floats(2))


def test_a_tensor_that_leaks_from_a_body_is_named():
    leaked = []

    def body(x):
        leaked.append(tf.tanh(x, name="hidden"))
        return x + 1

    @tf.function
    def run(x):
        return tf.while_loop(lambda x: x < 3, body, [x])[0] + leaked[0]

    with pytest.raises(RuntimeError, match=r"tanh.*hidden.*loop"):
        run(tf.constant(0.0))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tf.while_loop(True, abs, [0]), "`cond` must be callable"),
        (lambda: tf.while_loop(abs, abs, tf.constant(0)), "`loop_vars` must be a list"),
        (lambda: tf.while_loop(abs, abs, [0], [None, None]), "structure of loop_vars"),
        (lambda: tf.while_loop(lambda i: 1.5, abs, [0]), "bool"),
        (lambda: tf.cond(True, tf.constant(1), lambda: 2), "`true_fn` must be callable"),
        (lambda: tf.case([(False, lambda: 1)]), "true"),
        (lambda: tf.case([(True, int), (True, int)], exclusive=True), "true"),
        (lambda: tf.case([True]), "pair"),
        (lambda: tf.switch_case(0, {0: int, 2: int}), r"without gaps, but are \[0, 2\]"),
        (lambda: tf.switch_case(0, []), "branch"),
        (lambda: tf.scan(tf.add, tf.constant(1.0)), "scan"),
        (lambda: tf.map_fn(sum, (tf.ones(2), tf.ones(3))), "2.*3|3.*2"),
        (lambda: tf.map_fn(abs, tf.ones(2), tf.int32), "fn_output_signature.*int32.*float32"),
        (lambda: tf.recur(tf.add, 0.0, tf.ones(2)), r"\(state, outputs\)"),
    ],
)
def test_a_misuse_says_what_is_wrong(call, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=words):
        call()


@in_every_mode
def test_an_exception_from_a_body_arrives_unchanged(mode):
    with pytest.raises(KeyError, match="mine"):
        run_in(mode, lambda x: tf.map_fn(lambda _: {}["mine"], x), floats(2))


@in_every_mode
def test_without_back_prop_no_gradient_flows(mode):
    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.foldl(tf.multiply, x, back_prop=False) * tf.reduce_sum(x)
        return tape.gradient(y, x)

    assert_close(run_in(mode, run, [2.0, 3.0]), [6, 6])


def test_a_slice_is_assigned_in_program_order():
    numbers = tf.Variable([1, 1, 0, 0, 0, 0, 0])

    def body(i):
        numbers[i].assign(numbers[i - 1] + numbers[i - 2])
        return i + 1

    tf.function(lambda: tf.while_loop(lambda i: i < 7, body, [2]))()
    assert numbers.numpy().tolist() == [1, 1, 2, 3, 5, 8, 13]


@in_every_mode
def test_scans_and_folds(mode):
    def digits(total, x):
        return total * 10 + x

    def run(x):
        return (
            tf.scan(digits, x),
            tf.scan(digits, x, 9, reverse=True),
            tf.scan(lambda pair, xs: [pair[1], xs[0] - xs[1]], (x, x * x), Pair(0, 0)).first,
            tf.foldl(digits, x),
            tf.foldr(digits, x, initializer=7),
        )

    expected = [[1, 12, 123], [9321, 932, 93], [0, 0, -2], 123, 7321]
    assert_close(run_in(mode, run, [1, 2, 3]), expected)


@in_every_mode
def test_map_fn_over_nests(mode):
    def run(x, y):
        return tf.map_fn(
            lambda row: (tf.reduce_sum(row["x"]) * row["y"], 1),
            {"x": x, "y": y},
            fn_output_signature=(tf.TensorSpec([]), tf.float64),
        )

    x, y = floats(3, 2), floats(3, seed=1)
    sums, ones = run_in(mode, run, x, y)
    assert ones.dtype == tf.float64
    assert_close([sums, ones], [x.sum(1) * y, np.ones(3)])


@in_every_mode
def test_recur_returns_the_state_and_the_outputs(mode):
    def run(x):
        return (
            tf.recur(lambda total, row: (total + row, [total]), 0.0, x, reverse=True),
            tf.recur(lambda n, _: (n * 2, n), 1, steps=10, until=lambda n: n > 5),
        )

    assert_close(run_in(mode, run, [1.0, 2.0, 3.0]), [[6, [[5, 3, 0]]], [8, [1, 2, 4]]])


@in_every_mode
@pytest.mark.parametrize(("x", "expected"), [(3.0, [9, 1, 6, 1]), (-3.0, [3, 0, -1, 0])])
def test_only_the_chosen_branch_runs(mode, x, expected):
    count = tf.Variable(0)

    def run(x):
        def positive():
            count.assign_add(1)
            return {"y": x * x, "flag": 1.0}

        with tf.GradientTape() as tape:
            tape.watch(x)
            result = tf.cond(x > 0, positive, lambda: {"flag": 0, "y": -x})
        return result["y"], tf.cast(result["flag"], tf.float32), tape.gradient(result["y"], x)

    assert_close([*run_in(mode, run, x), count], expected)


def test_a_python_bool_picks_its_branch_while_tracing():
    assert int(tf.function(lambda: tf.cond(False, lambda: 1 / 0, lambda: 2))()) == 2


@in_every_mode
@pytest.mark.parametrize(
    ("i", "expected"), [(0, [10, 10, 10, 10]), (1, [11, 11, 11, 11]), (7, [12, 11, 12, 11])]
)
def test_cases(mode, i, expected):
    def run(i):
        ten, eleven, twelve = (lambda n=n: tf.constant(n) for n in (10, 11, 12))
        return (
            tf.case([(i < 1, lambda: [ten()]), (i < 2, eleven)], default=twelve),
            tf.switch_case(i, [ten, eleven]),
            tf.switch_case(i, {1: eleven, 0: ten}, default=twelve),
            tf.switch_case(i, [(1, eleven), (0, ten)]),
        )

    assert_close(run_in(mode, run, i), expected)


def test_a_compiled_loop_does_not_keep_its_body():
    class Body:
        def __call__(self, i):
            return i + 1

    bodies = [Body()]
    alive = weakref.ref(bodies[0])
    run = tf.function(lambda n: tf.while_loop(lambda i: i < n, bodies.pop(), [0]))
    assert_close([run(tf.constant(2)), run(tf.constant(5))], [[2], [5]])
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("effect", ["None", "steps.assign_add(1)"])
def test_ctrl_c_stops_an_endless_compiled_loop(effect):
    program = f"""
        import os, signal, threading
        import tideflow as tf

        signal.signal(signal.SIGINT, signal.default_int_handler)
        steps = tf.Variable(0)

        @tf.function
        def settle(x):
            def body(x):
                {effect}
                return x * 0.5 + 1

            return tf.while_loop(lambda x: x > 1, body, [x])[0]

        settle(tf.constant(0.0))
        # The timer's thread can run only if the loop has released the interpreter lock.
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            settle(tf.constant(5.0))
        except KeyboardInterrupt:
            print("interrupted", float(settle(tf.constant(0.25))))
    """
    assert run_program(program).stdout == "interrupted 0.25\n"
