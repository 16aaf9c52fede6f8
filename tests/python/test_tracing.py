"""Signatures, concrete functions, and the warning about retracing."""

import gc
import weakref

import numpy as np
import pytest
from support import assert_close

import tideflow as tf


def warning_of(function, calls):
    with pytest.warns(UserWarning, match="keeps retracing") as caught:  # noqa: PT031
        for arguments in calls:
            function(*arguments)
    assert len(caught) == 1
    return str(caught[0].message)


def test_the_warning_names_a_python_argument_that_keeps_changing():
    @tf.function
    def decayed(rate, step):
        return rate / (1 + step)

    text = warning_of(decayed, [(tf.constant(1.0), step) for step in range(30)])
    assert "decayed" in text
    assert "`step` was 3 and is now 4" in text
    assert "`rate`" not in text


def test_the_warning_names_the_part_of_a_methods_argument_whose_shape_changes():
    class Reader(tf.Module):
        @tf.function
        def read(self, batch):
            return tf.reduce_sum(batch["tokens"]) + batch["label"]

    batches = [({"label": tf.ones([]), "tokens": tf.ones([n])},) for n in range(1, 9)]
    text = warning_of(Reader().read, batches)
    assert '`batch`["tokens"] was float32[4] and is now float32[5]' in text
    assert "label" not in text


def test_the_warning_names_a_keyword_and_an_object_that_is_new_each_time():
    compiled = tf.function(lambda x, *, activation: activation(x))
    text = warning_of(lambda: compiled(tf.ones(1), activation=lambda x: x), [()] * 8)
    assert '["activation"] is a new object' in text


def test_a_few_traces_among_many_calls_give_no_warning(recwarn):
    total = tf.function(tf.reduce_sum)
    for size in range(8):
        assert [total(tf.ones(size)) for _ in range(5)] == [size] * 5
    assert not recwarn


def test_a_mismatch_with_the_signature_names_the_argument():
    scaled = tf.function(lambda x, by: x * by, [tf.TensorSpec([None]), tf.TensorSpec([])])
    with pytest.raises(TypeError, match=r"`by` is float32\[2\].*shape=\(\)"):
        scaled([1.0], tf.ones(2))


def test_a_spec_without_a_rank_has_one_trace_for_each():
    doubled = tf.function(lambda x: 2 * x, [tf.TensorSpec(None)])
    for shape in ([], [2], [3], [1, 2], [4, 5]):
        assert_close(doubled(tf.ones(shape)), np.full(shape, 2))
    assert doubled.experimental_get_tracing_count() == 3


def test_a_spec_without_a_rank_can_be_saved(tmp_path):
    module = tf.Module()
    module.doubled = tf.function(lambda x: 2 * x, [tf.TensorSpec(None)])
    tf.saved_model.save(module, tmp_path / "saved")
    loaded = tf.saved_model.load(tmp_path / "saved")
    assert_close([loaded.doubled(tf.ones([])), loaded.doubled(tf.ones([1, 1]))], [2, [[2]]])


def test_a_concrete_method_keeps_its_instance_and_shares_its_trace():
    class Scale(tf.Module):
        def __init__(self):
            self.factor = tf.Variable(3.0)

        @tf.function
        def apply(self, x, offset=1.0):
            return x * self.factor + offset

    scale = Scale()
    concrete = scale.apply.get_concrete_function(tf.TensorSpec([None], name="values"), 2.0)
    assert_close([concrete(values=[1.0]), concrete([1.0, 2.0])], [[5], [5, 8]])
    assert scale.apply.experimental_get_tracing_count() == 1
    assert concrete.output_shapes == [None]
    assert "multiply" in [op.type for op in concrete.graph.get_operations()]

    alive = weakref.ref(scale)
    del scale
    assert_close(concrete([0.0]), [2])
    del concrete
    gc.collect()
    assert alive() is None


def test_a_host_function_without_ranks_compiles_after_its_first_call():
    modes = []

    @tf.function
    def outer(x):
        modes.append(tf.executing_eagerly())
        return tf.numpy_function(lambda a: np.outer(a, a), [x], tf.float32) + 1

    for _ in range(4):
        assert_close(outer(tf.constant([1.0, 2.0])), [[2, 3], [3, 5]])
    assert modes == [False, True, False]


@pytest.mark.parametrize("count", [0, 2])
def test_a_modules_only_function_is_its_default_signature(count, tmp_path):
    module = tf.Module()
    module.total = tf.function(lambda *parts: sum(parts, 1.0), [tf.TensorSpec([])] * count)
    tf.saved_model.save(module, tmp_path / "saved")
    loaded = tf.saved_model.load(tmp_path / "saved")
    assert list(loaded.signatures) == ["serving_default"]
    assert loaded.total(*[tf.constant(2.0)] * count) == 1 + 2 * count


def test_a_concrete_function_waits_for_data_to_learn_a_host_functions_rank():
    roots = tf.function(lambda x: tf.numpy_function(np.sqrt, [x], tf.float32))
    concrete = roots.get_concrete_function(tf.TensorSpec([None]))
    assert_close([concrete([4.0]), concrete([9.0, 1.0])], [[2], [3, 1]])


def test_a_concrete_function_takes_another_variable_of_the_same_kind():
    double = tf.function(lambda v: v * 2).get_concrete_function(tf.Variable(1.0))
    assert double(tf.Variable(5.0)) == 10
    with pytest.raises(TypeError, match="`v`"):
        double(tf.Variable([5.0]))


def test_a_compiled_method_equals_itself():
    class Doubler:
        @tf.function
        def double(self, x):
            return x * 2

    first, second = Doubler(), Doubler()
    assert len({first.double, first.double, second.double}) == 2


def test_the_leading_sizes_of_a_vector_are_integers_though_there_are_none():
    @tf.function
    def in_pairs(x):
        return tf.reshape(x, tf.concat([x.shape[:-1], [-1, 2]], 0))

    assert in_pairs(tf.ones([4])).shape == (2, 2)
