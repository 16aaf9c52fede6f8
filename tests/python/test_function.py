import collections
import dataclasses
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close, floats, run_program

import tideflow as tf

Point = collections.namedtuple("Point", "x y")


def traces(f):
    return f.experimental_get_tracing_count()


def test_traces_once_per_shape_dtype_and_python_value():
    @tf.function(jit_compile=True)
    def scale(x, factor=2):
        """Multiplies."""
        return x * factor

    ones = np.ones(2, np.float32)
    results = [scale(ones), scale(tf.ones(2), 2), scale(factor=2, x=ones)]
    assert_close(results, [[2, 2]] * 3)
    assert traces(scale) == 1
    assert_close([scale(ones, 3), scale(ones[:1]), scale(np.ones(2))], [[3, 3], [2], [2, 2]])
    assert traces(scale) == 4
    assert (scale.__name__, scale.__doc__) == ("scale", "Multiplies.")


def test_variadic_and_keyword_only_parameters():
    @tf.function
    def total(first, *rest, scale=1.0, **extra):
        return scale * (first + sum(rest) + extra["a"] - extra["b"])

    one = tf.constant(1.0)
    assert total(one, one, one, a=one, b=2 * one, scale=2.0) == 4
    assert total(one, one, one, scale=2.0, b=one, a=3 * one) == 10
    assert traces(total) == 1
    with pytest.raises(TypeError, match="first"):
        total()


def test_nests_keep_their_containers():
    one = tf.constant(1)
    nest = [Point(one, (one,)), {"b": one, "a": None}, {2: one}, collections.OrderedDict(z=one), ()]
    seen = []

    @tf.function
    def identity(value):
        seen.append(value)
        return value

    assert identity(nest) == nest
    for result in (identity(nest), *seen):
        assert list(map(type, result)) == list(map(type, nest))
        assert list(result[1]) == ["b", "a"]
    assert traces(identity) == 1


def test_results_become_tensors():
    v = tf.Variable(1.0)
    results = tf.function(lambda: (v.assign_add(1.0), 2, np.ones(1), "text"))()
    assert [type(result) for result in results] == [tf.Tensor] * 4
    assert results[0] == 2
    with pytest.raises(TypeError, match="object"):
        tf.function(object)()


def test_variables_and_objects_are_static_values():
    @dataclasses.dataclass
    class Settings:
        step: float

    @tf.function
    def advance(variable, settings, activation):
        variable.assign_add(activation(settings.step))

    a, b = tf.Variable(0.0), tf.Variable(10.0)
    for variable in (a, a, b):
        advance(variable, Settings(-2.0), abs)
    assert (a, b, traces(advance)) == (4, 12, 2)
    advance(a, Settings(1.0), abs)
    assert (a, traces(advance)) == (5, 3)


def test_each_instance_has_its_own_traces():
    class Counter:
        count = None

        @tf.function
        def add(self, amount=1):
            if self.count is None:
                self.count = tf.Variable(0)
            return self.count.assign_add(amount)

    a, b = Counter(), Counter()
    assert [a.add(), a.add(amount=1), b.add(), Counter().add(5)] == [1, 2, 1, 5]
    assert traces(a.add) == traces(b.add) == 2  # The first trace made a variable.
    assert "assign" in a.add.graph()


def test_creating_variables_at_every_trace_is_refused():
    f = tf.function(lambda x: tf.Variable(1.0) * x)
    with pytest.raises(tf.errors.OpError, match="variable"):
        [f(tf.ones(size)) for size in (1, 2)]


def test_input_signature_converts_arguments_and_traces_once():
    signature = [{"b": tf.TensorSpec([None, 2]), "a": tf.TensorSpec([], tf.int64)}]

    @tf.function(input_signature=signature)
    def f(batch, offset=1):
        assert batch["b"].shape == [None, 2]
        return tf.reshape(batch["b"], [tf.shape(batch["b"])[0] * 2]), batch["a"] + offset

    assert_close(f({"a": 1, "b": [[1, 2]]}), ([1, 2], 2))
    assert_close(f({"b": np.ones((2, 2)), "a": tf.Variable(4, dtype=tf.int64)}), ([1] * 4, 5))
    assert traces(f) == 1
    for batch in ({"a": 1, "b": tf.ones([2, 3])}, {"a": 1}, {"a": tf.ones([]), "b": [[1, 2]]}):
        with pytest.raises(ValueError, match=r"structure|int64|\[2, 3\]"):
            f(batch)


def test_reduce_retracing():
    f = tf.function(tf.reduce_sum, reduce_retracing=True)
    assert [f(tf.ones(size)) for size in range(1, 6)] == [1, 2, 3, 4, 5]
    assert traces(f) == 2


def test_graphs_and_profile():
    w = tf.Variable(floats(4, 4))

    @tf.function
    def f(x):
        tf.sin(x)
        with tf.name_scope("layer"):
            return tf.nn.relu(x @ w)

    x = tf.ones([2, 4])
    assert "sin" in f.graph(x)
    assert "sin" not in f.optimized_graph(x=x)
    profile = f.profile(x, calls=2)
    assert any("matmul" in total.name for total in profile.by_op())
    assert "layer" in [total.name for total in profile.by_scope()]
    assert profile.seconds == pytest.approx(sum(step.seconds for step in profile.steps))
    assert "matmul" in str(profile)


def test_init_scope_escapes_the_trace():
    modes = []

    @tf.function
    def f():
        modes.append((tf.executing_eagerly(), tf.is_symbolic_tensor(tf.random.normal([]))))
        with tf.init_scope():
            modes.append((tf.executing_eagerly(), tf.is_symbolic_tensor(tf.random.normal([]))))

    f()
    assert modes == [(False, True), (True, False)]


@pytest.mark.parametrize("use", [bool, int, float, np.asarray, lambda x: x.numpy(), range])
def test_a_traced_tensor_has_no_value(use):
    with pytest.raises(tf.errors.OperatorNotAllowedInGraphError, match=r"tf\.where"):
        tf.function(lambda x: use(x), autograph=False)(tf.constant(1))


def test_an_exception_in_the_body_arrives_unchanged():
    raised = KeyError("mine")

    @tf.function
    def failing(should_fail):
        if should_fail:
            raise raised
        return 1

    with pytest.raises(KeyError) as error:
        failing(True)
    assert error.value is raised
    assert traceback.extract_tb(error.tb)[-1].name == "failing"
    assert tf.executing_eagerly()
    assert failing(False) == 1


def test_threads_share_one_function():
    w, calls = tf.Variable(floats(64, 64)), tf.Variable(0)
    barrier = threading.Barrier(4)

    @tf.function
    def f(x, label):
        calls.assign_add(1)
        return x @ w

    def work(seed):
        x = floats(8, 64, seed=seed)
        barrier.wait()
        for _ in range(50):
            assert_close(f(x, frozenset([seed % 2])), x @ w.numpy(), 1e-4)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (calls, traces(f)) == (200, 2)


def test_a_forked_child_can_compute():
    run_program("""
        import os, signal
        import tideflow as tf

        f = tf.function(lambda x: tf.reduce_mean(tf.tanh(x @ x)))
        x = tf.ones([512, 512])
        assert f(x) == 1
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if f(x) == 1 and tf.reduce_max(x @ x) == 512 else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_the_process_exits_cleanly_while_a_daemon_thread_computes():
    result = run_program("""
        import threading
        import tideflow as tf

        f, started = tf.function(lambda x: x + 1), threading.Event()

        def work():
            while True:
                f(tf.ones(4) * 2)
                started.set()

        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """)
    assert result.stderr == ""


def test_a_tensor_with_an_unknown_number_of_rows_is_not_a_list_of_one():
    x, signature = floats(3, 2), [tf.TensorSpec([None, 2])]
    assert_close(tf.function(lambda x: tf.stack(x), signature)(x), x)
    assert_close(tf.function(lambda x: tf.stack(x, axis=1), signature)(x), x.T)
    with pytest.raises(tf.errors.OpError, match="unknown"):
        tf.function(lambda x: tf.add_n(x), signature)(x)


def test_functions_can_be_run_eagerly():
    is_eager = tf.function(lambda x, *, y: tf.executing_eagerly())
    tf.config.run_functions_eagerly(True)
    try:
        assert tf.config.functions_run_eagerly()
        assert is_eager(1, y=2)
    finally:
        tf.config.run_functions_eagerly(False)
    assert not is_eager(1, y=2)
