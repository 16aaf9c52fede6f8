import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf

EAGER_AND_COMPILED = pytest.mark.parametrize(
    "mode", [lambda f: f, tf.function], ids=["eager", "compiled"]
)


def gradient_of(f):
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        return tape.gradient(y, x)

    return gradient


def test_sources_and_targets_may_be_nests():
    w, x, unused = tf.Variable(2.0), tf.constant(3.0), tf.Variable([1.0])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch({"x": x})
        targets = {"b": w * x, "a": x * x}
    gradients = tape.gradient(targets, {"w": w, "rest": (x, unused)})
    assert (gradients["w"], gradients["rest"]) == (3, (8, None))
    assert tape.gradient(targets, x, output_gradients={"a": 10.0, "b": None}) == 62
    for zero in ("zero", tf.UnconnectedGradients.ZERO):
        assert_close(tape.gradient(targets, unused, unconnected_gradients=zero), [0])
    assert [id(v) for v in tape.watched_variables()] == [id(w)]


def test_a_tape_records_only_in_its_block():
    x = tf.Variable(3.0)
    tape = tf.GradientTape(persistent=True)
    before = x * x
    with tape:
        inside = x * x
        with tape.stop_recording():
            paused = x * x
    after = x * x
    assert [tape.gradient(y, x) for y in (before, paused, after)] == [None] * 3
    assert tape.gradient(inside, x) == 6
    with tape:
        tape.reset()
        again = x * 2
    assert (tape.gradient(inside, x), tape.gradient(again, x)) == (None, 2)


def test_variables_can_be_left_unwatched():
    x = tf.Variable(3.0)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        y = x * x
    assert tape.gradient(y, x) is None


def test_misuse_of_a_tape_is_reported():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = x * x
        with pytest.raises(TypeError, match=r"tf\.Tensor"):
            tape.watch(np.ones(2))
    with pytest.raises(TypeError, match="target"):
        tape.gradient(None, x)
    tape.gradient(y, x)
    with pytest.raises(RuntimeError, match="persistent"):
        tape.gradient(y, x)


@EAGER_AND_COMPILED
def test_higher_derivatives(mode):
    assert_close(mode(gradient_of(gradient_of(lambda x: x**3)))(tf.constant(2.0)), 12)


def test_gradients_flow_through_a_compiled_function():
    w = tf.Variable(3.0)
    f = tf.function(lambda x: w * x * tf.stop_gradient(x))
    x = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
    assert_close(tape.gradient(y, [w, x]), [4, 6])


@EAGER_AND_COMPILED
def test_custom_gradient(mode):
    @tf.custom_gradient
    def scaled_backwards(x, factor=1.0):
        return {"same": x, "square": x * x}, lambda same, square: factor * same + 0 * square

    f = gradient_of(lambda x: scaled_backwards(x, factor=5.0))
    assert_close(mode(f)(tf.constant([1.0, 2.0])), [5, 5])


@EAGER_AND_COMPILED
def test_custom_gradient_of_a_method_with_variables(mode):
    class Scale(tf.Module):
        def __init__(self):
            self.w = tf.Variable(2.0)

        @tf.custom_gradient
        def __call__(self, x):
            def rule(upstream, variables):
                assert variables[0] is self.w
                return 10 * upstream, [100 * upstream]

            return self.w * x, rule

    scale = Scale()

    def gradients(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = scale(x)
        return tape.gradient(y, [x, scale.w])

    assert_close(mode(gradients)(tf.constant(1.0)), [10, 100])


def test_a_rule_must_take_the_variables_that_were_read():
    w = tf.Variable(2.0, name="w")
    f = tf.custom_gradient(lambda x: (w * x, lambda upstream: upstream))
    with pytest.raises(TypeError, match=r"\(w\).*variables="):
        gradient_of(f)(tf.constant(1.0))


def test_cross_entropy_of_huge_logits():
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits([0, 1], [[1000.0, 0.0]] * 2)
    assert_close(losses, [0, 1000], 0)


@EAGER_AND_COMPILED
def test_the_branch_not_chosen_cannot_spoil_a_gradient(mode):
    f = gradient_of(lambda x: tf.where(x > 0, tf.sqrt(x) + 1 / x, x))
    assert_close(mode(f)(tf.constant([-1.0, 0.0, 4.0])), [1, 1, 0.1875])
    chosen = gradient_of(lambda x: tf.where(x < 0, tf.sqrt(x), x))
    assert np.isnan(mode(chosen)(tf.constant(-1.0)))


def test_gradient_of_the_norm_at_zero():
    assert_close(gradient_of(tf.norm)(tf.zeros(2)), [0, 0])


def test_global_norm_clipping_does_not_overflow():
    clipped, _ = tf.clip_by_global_norm([tf.constant([3e20, 4e20]), None], 1.0)
    assert_close(clipped[0], [0.6, 0.8])
    assert clipped[1] is None


def row_gathered_twice():
    table = tf.Variable(tf.zeros([3, 1]))
    with tf.GradientTape() as tape:
        rows = tf.gather(table, [1, 1])
    return table, tape.gradient(rows, table)


def test_a_row_gathered_twice_has_a_sparse_summed_gradient():
    table, gradient = row_gathered_twice()
    assert isinstance(gradient, tf.IndexedSlices)
    assert not isinstance(tf.zeros(2), tf.IndexedSlices)
    rebuilt = tf.IndexedSlices(gradient.values, gradient.indices, gradient.dense_shape)
    assert_close([gradient, tf.convert_to_tensor(rebuilt)], [[[0], [2], [0]]] * 2)
    assert_close(tf.linalg.global_norm([gradient]), 2)
    tf.keras.optimizers.Adam(0.1).apply_gradients([(gradient, table)])
    assert_close(table, [[0], [-0.1], [0]])


@pytest.mark.parametrize(
    "make",
    [
        tf.keras.optimizers.SGD,
        lambda: tf.keras.optimizers.SGD(momentum=0.9),
        tf.keras.optimizers.Adam,
    ],
)
def test_sparse_updates_equal_dense_ones(make):
    table, gradient = row_gathered_twice()
    twin = tf.Variable(table)
    optimizer = make()
    for _ in range(3):
        optimizer.apply([gradient, gradient.numpy()], [table, twin])
    assert_close(table, twin.numpy(), 1e-7)


@EAGER_AND_COMPILED
def test_an_index_or_label_out_of_range_names_both(mode):
    with pytest.raises(IndexError, match=r"7.*\[0, 3\)"):
        mode(lambda ids: tf.gather(tf.zeros([3, 2]), ids))(tf.constant([7]))
    cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"5.*\[0, 2\)"):
        mode(lambda labels: cross_entropy(labels, tf.zeros([1, 2])))(tf.constant([5]))


@pytest.mark.parametrize("dtype", [None, "float64"])
def test_one_layer_on_two_float64_inputs_has_one_set_of_weights(dtype):
    layer = tf.keras.layers.Dense(1, dtype=dtype)
    a, b = floats(1, 3, seed=1).astype(float), floats(1, 3, seed=2).astype(float)
    with tf.GradientTape() as tape:
        y = layer(a) + layer(tf.constant(b))
    assert y.dtype == (dtype or "float32")
    assert_close(tape.gradient(y, layer.trainable_variables), [(a + b).T, [2]])


@EAGER_AND_COMPILED
def test_a_nan_is_traced_to_its_op_scope_and_variable(mode):
    w = tf.Variable(-1.0, name="culprit")

    def root():
        with tf.name_scope("block"):
            return tf.sqrt(w)

    def assert_blamed(f):
        with pytest.raises(tf.errors.InvalidArgumentError) as error:
            mode(f)()
        assert all(word in error.value.message for word in ("sqrt", "block", "culprit", "NaN"))

    assert_blamed(lambda: tf.debugging.check_numerics(root(), "the root"))
    tf.debugging.enable_check_numerics()
    try:
        assert_blamed(root)
    finally:
        tf.debugging.disable_check_numerics()
    assert np.isnan(root())


@EAGER_AND_COMPILED
def test_a_variable_can_be_the_target(mode):
    v = tf.Variable([1.0, 2.0])

    def gradients():
        with tf.GradientTape(persistent=True) as tape:
            y = 3 * v
        return tape.gradient(v, v), tape.gradient([v, y], v)

    assert_close(mode(gradients)(), [[1, 1], [4, 4]])


def test_a_custom_gradient_can_be_called_by_keyword():
    @tf.custom_gradient
    def scaled(x, scale=5.0):
        return tf.identity(x), lambda upstream: scale * upstream

    x = tf.Variable(1.0)
    with tf.GradientTape(persistent=True) as tape:
        results = [scaled(x=x), scaled(x, scale=7.0)]
    assert_close([tape.gradient(y, x) for y in results], [5, 7])


def test_jacobians_need_no_persistent_tape():
    x = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    with tf.GradientTape() as first, tf.GradientTape() as second:
        y = x * x
    np.testing.assert_array_equal(first.jacobian(y, x), np.diag([2, 4, 6, 8]).reshape(2, 2, 2, 2))
    np.testing.assert_array_equal(second.batch_jacobian(y, x), [np.diag([2, 4]), np.diag([6, 8])])


def test_a_compiled_call_is_differentiated_from_one_result_when_sizes_are_unknown():
    @tf.custom_gradient
    def both(x):
        return (x * 2, tf.tile(x, [2])), lambda first, second: first * 2 + tf.reduce_sum(second)

    def run(x):
        first, second = both(x)
        return first, -second

    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        first, _ = tf.function(run, [tf.TensorSpec([None])])(x.value())
    assert_close(tape.gradient(first, x), [2, 2])
