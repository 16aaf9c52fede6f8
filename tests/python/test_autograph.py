"""Python's statements on tensors. The answer is what the same code gives on plain numbers."""

import functools
import gc
import itertools
import traceback
import weakref

import numpy as np
import pytest
from support import assert_close, floats, run_program

import tideflow as tf


def chained_branches(n):
    if n < 0:
        sign = -1
    elif n == 0:
        sign = 0
    else:
        sign = 1
    return sign


def early_returns(n):
    if n > 5:
        if n % 2 == 0:
            return 100
        n += 1
    if n < 0:
        return -n
    return n * 2


def short_circuit(n):
    if n != 0 and 12 // n > 2:
        return 1
    return 2 if not n > 0 or n == 7 else 3


def chained_comparison(n):
    return 1 if 0 < n <= 4 else 0


def break_and_continue(n):
    total = 0
    for i in range(n):
        if i % 2 == 0:
            continue
        if total > 5:
            break
        total += i
    return total


def nested_loops(n):
    count = 0
    for i in range(n):
        j = 0
        while True:
            j += 1
            if j * j > i:
                break
        count += j
    return count


def return_from_loop(n):
    for divisor in range(2, n):
        if n % divisor == 0:
            return divisor
    return n


def counting_down(n):
    digits = 0
    for i in range(n, 0, -3):
        digits = digits * 10 + i
    return digits


def python_loop_that_ends_on_a_tensor(n):
    for limit in (1, 4, 7):
        if n < limit:
            break
        n -= 1
    return n


def loop_with_else(n):
    found = 0
    for i in range(n):
        if i * i == n:
            break
    else:
        found = -1
    return found


def containers(n):
    state = {"low": 0, "pair": [1, 1]}
    while n > 0:
        state["low"] += n
        state["pair"] = [state["pair"][1], sum(state["pair"])]
        n -= 1
    return state["low"] + state["pair"][0]


class Tally:
    total = 0


def attributes(n):
    tally = Tally()
    if n > 2:
        tally.total = n
    return tally.total


def closures(n):
    total = 0

    def add(x):
        nonlocal total
        if x > 1:
            total += x

    add(n)
    add(n - 2)
    return total


largest = 0


def note_if_larger(x):
    global largest
    if x > 2:
        largest = x


def global_variable(n):
    global largest
    largest = 0
    note_if_larger(n)
    return largest


def through_calls(n):
    halve = lambda x: x // 2 if x > 3 else x  # noqa: E731
    return sum(map(halve, [n, n + 1])) + functools.partial(early_returns, n)()


def builtin_functions(n):
    return max(n, 2) + min(n, 3, 5) + abs(n) + int(float(n) / 2)


def with_try(n):
    try:
        if n > 3:
            n *= 2
    finally:
        n += 1
    return n


@pytest.mark.parametrize(
    "function",
    [
        *(chained_branches, early_returns, short_circuit, chained_comparison, break_and_continue),
        *(nested_loops, return_from_loop, counting_down, python_loop_that_ends_on_a_tensor),
        *(loop_with_else, containers, attributes, closures, through_calls, builtin_functions),
        *(with_try, global_variable),
    ],
)
def test_one_graph_gives_what_python_gives(function):
    compiled = tf.function(function)
    for n in (-3, 0, 1, 4, 6, 7, 9):
        assert compiled(tf.constant(n)).numpy() == function(n), n
    assert compiled.experimental_get_tracing_count() == 1
    assert compiled(4).numpy() == function(4)


def test_gradients_pass_through_loops_and_branches():
    def power_or_double(x, n):
        y = x
        for _ in tf.range(n):
            y = y * x if y < 10 else y * 2
        return y

    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = tf.function(power_or_double)(x, tf.constant(4))
    assert [y, tape.gradient(y, x)] == [4 * 3**3, 4 * 3 * 3**2]


def test_rows_of_unknown_number_can_be_enumerated_and_zipped():
    @tf.function(input_signature=[tf.TensorSpec([None])] * 2)
    def weigh(values, weights):
        total = 0.0
        for index, value in enumerate(values):
            total += float(index) * value
        for value, weight in zip(values, weights, strict=False):
            total += value * weight
        return total

    assert weigh([1.0, 2.0, 3.0], [10.0, 100.0]) == 8 + 210


def test_a_value_that_only_the_loop_assigns_is_its_last():
    @tf.function
    def last_square(n):
        for i in tf.range(n):
            square = i * i
        return square

    assert last_square(tf.constant(4)) == 9


def test_a_dataset_of_the_functions_own_tensors_makes_it_run_eagerly():
    @tf.function
    def sum_of_maxima(x):
        total = 0.0
        for pair in tf.data.Dataset.from_tensor_slices(x).batch(2):
            total += tf.reduce_max(pair)
        return total

    with pytest.warns(UserWarning, match="runs eagerly"):
        assert [sum_of_maxima(tf.range(5.0) * scale) for scale in (1, 2)] == [8, 16]


@pytest.mark.parametrize(
    ("narrow", "totals"),
    [
        (lambda numbers, n: numbers.take(n), [1, 3]),
        (lambda numbers, n: numbers.map(lambda x: x * n), [12, 18]),
    ],
)
def test_so_does_a_dataset_that_is_derived_with_them(narrow, totals):
    @tf.function
    def total_of(numbers, n):
        total = tf.constant(0, tf.int64)
        for x in narrow(numbers, n):
            total += x
        return total

    with pytest.warns(UserWarning, match="runs eagerly"):
        found = [total_of(tf.data.Dataset.range(4), tf.constant(n, tf.int64)) for n in (2, 3)]
    assert found == totals


def test_a_variable_can_start_from_the_first_calls_argument():
    means = []

    @tf.function
    def centered(x):
        if not means:
            means.append(tf.Variable(tf.reduce_mean(x)))
        return x - means[0]

    with pytest.warns(UserWarning, match="makes a variable"):
        assert_close(centered(tf.constant([1.0, 3.0])), [-1, 1])
    assert_close(centered(tf.constant([5.0, 6.0])), [3, 4])
    assert "subtract" in centered.graph(tf.constant([5.0, 6.0]))


def test_a_matrix_that_only_the_loop_assigns_keeps_its_last_value():
    @tf.function
    def last_multiple(x):
        for i in tf.range(4.0):
            multiple = x * i
        return multiple

    assert_close(last_multiple(tf.ones([2, 3])), np.full((2, 3), 3))


@pytest.mark.parametrize("n", [0, 2])
def test_and_and_or_give_an_operand_of_numbers(n):
    def choices(n, m):
        return [n or 5, n and m, n or m, 1 if n and m > 1 else 0, 1 if n or m > 5 else 0]

    assert tf.function(choices)(tf.constant(n), tf.constant(3)) == choices(n, 3)


def test_while_carries_a_tensor_whose_size_depends_on_data():
    @tf.function
    def doubled_positives(x):
        kept = tf.boolean_mask(x, x > 0)
        while tf.reduce_sum(kept) < 20:
            kept *= 2
        return kept

    assert doubled_positives(tf.constant([1, -2, 3])).numpy().tolist() == [8, 24]
    assert doubled_positives(tf.constant([-1, -2, 3])).numpy().tolist() == [24]


def test_assert_is_checked_at_every_call():
    @tf.function
    def root(x):
        assert x >= 0, "no root"
        return tf.sqrt(x)

    assert root(tf.constant(4.0)) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="no root"):
        root(tf.constant(-4.0))


class Folding(tf.keras.layers.Layer):
    def call(self, x):
        while tf.reduce_max(x) > 1:
            x /= 2
        return x


class Skipping(tf.keras.Sequential):
    def train_step(self, data):
        if tf.reduce_any(tf.math.is_nan(data[0])):
            self.skipped.assign_add(1)
        else:
            super().train_step(data)
        return {}


def test_layers_and_steps_are_converted_without_a_decorator():
    inputs = tf.keras.Input((2,))
    model = tf.keras.Model(inputs, Folding()(inputs))
    assert_close(model.predict(np.float32([[6, 2]]), verbose=0), [[0.75, 0.25]])

    model = Skipping([tf.keras.Input((1,)), tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    model.skipped = tf.Variable(0, trainable=False)
    model.compile(tf.keras.optimizers.SGD(0.25), "mse")
    model.fit(np.float32([[np.nan], [1]]), np.float32([[5], [2]]), batch_size=1, verbose=0)
    assert model.skipped == 1
    assert_close(model.layers[0].get_weights(), [[[1]], [1]])


def test_losses_and_schedules_are_converted():
    class Drop(tf.keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return 0.25 if step < 1 else 0.0

    def one_sided(y_true, y_pred):
        error = tf.reduce_mean(y_true - y_pred)
        return error if error > 0 else 0 * error

    model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(tf.keras.optimizers.SGD(Drop()), one_sided)
    model.fit(np.float32([[2]]), np.float32([[9]]), epochs=2, verbose=0)
    assert_close(model.get_weights(), [[[0.5]], [0.25]])


def test_a_converted_loop_can_be_saved(tmp_path):
    module = tf.Module()
    module.steps = tf.function(nested_loops, [tf.TensorSpec([], tf.int32)])
    tf.saved_model.save(module, tmp_path / "saved")
    assert tf.saved_model.load(tmp_path / "saved").steps(tf.constant(6)) == nested_loops(6)


def one_branch_only(x):
    if x > 0:
        found = x
    return found


def changes_dtype(x):
    while x > 0:
        x = tf.cast(x, tf.float64) - 1
    return x


def grows(x):
    rows = tf.zeros([0])
    for _ in tf.range(3):
        rows = tf.concat([rows, [x]], 0)
    return rows


def appends(x):
    found = []
    for i in tf.range(3):
        found.append(i)
    return tf.stack(found)


def returns_only_sometimes(x):  # noqa: RET503
    if x > 0:
        return x


def endless(x):
    for _ in itertools.count():
        if x > 0:
            break


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (one_branch_only, ValueError, "'found' is assigned in only one branch"),
        (changes_dtype, TypeError, r"\bx\b.*float32.*float64"),
        (grows, ValueError, "rows.*shape_invariants"),
        (appends, TypeError, "TensorArray"),
        (returns_only_sometimes, TypeError, "return value.*None"),
        (endless, TypeError, "cannot end on a tensor"),
    ],
)
def test_what_no_graph_can_do_is_explained(function, error, words):
    with pytest.raises(error, match=words):
        tf.function(function)(tf.constant(1.0))


def test_a_traceback_shows_the_line_as_it_was_written():
    @tf.function
    def broken(x):
        if x[0, 0] > 0:
            x = tf.matmul(x, x)
        return x

    with pytest.raises(ValueError, match="matmul") as caught:
        broken(floats(2, 3))
    assert "x = tf.matmul(x, x)" in [frame.line for frame in traceback.extract_tb(caught.tb)]


def test_conversion_can_be_turned_off():
    for plain in (
        tf.function(chained_branches, autograph=False),
        tf.function(tf.autograph.experimental.do_not_convert(chained_branches)),
    ):
        with pytest.raises(tf.errors.OperatorNotAllowedInGraphError):
            plain(tf.constant(1))
    converted = tf.function(tf.autograph.to_graph(chained_branches), autograph=False)
    assert converted(tf.constant(-7)) == -1
    assert "if_stmt" in tf.autograph.to_code(chained_branches)


def test_conversion_keeps_nothing_alive():
    layer = Folding()
    tf.function(lambda x, layer=layer: layer(x))(tf.constant([4.0]))
    alive = weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None


def test_malt_is_imported_only_when_a_statement_may_meet_a_tensor(tmp_path):
    (tmp_path / "steps.py").write_text(
        "def plain(x, training=True):\n"
        "    for _ in range(2):\n"
        "        if training and x.shape[0] > 1:\n"
        "            x = x * 2\n"
        "    return x\n"
        "def deciding(x):\n"
        "    return x if x[0] > 0 else -x\n"
    )
    printed = run_program(f"""
        import sys
        sys.path.append({str(tmp_path)!r})
        import steps, tideflow as tf
        for step in steps.plain, steps.deciding:
            print(tf.function(step)(tf.ones(2)).numpy(), "malt" in sys.modules)
    """)
    assert printed.stdout == "[4. 4.] False\n[1. 1.] True\n"
