"""`py_function` and `numpy_function`, and what graphs do with results of unknown size."""

import numpy as np
import pytest

import tideflow as tf

WORDS = tf.TensorSpec([None], tf.string)


def split(text):
    return tf.numpy_function(lambda line: np.array(line.split(), object), [text], WORDS)


STRUCTURAL = {
    "gather": lambda w: tf.gather(w, [1, 0, 1]),
    "slice": lambda w: w[1:][::-1],
    "last": lambda w: w[-1],
    "concat": lambda w: tf.concat([["<s>"], w, split(tf.constant("y z"))], 0),
    "stack": lambda w: tf.stack([w, w], 1),
    "reshape": lambda w: tf.reshape(w, [1, -1]),
    "where": lambda w: tf.where(tf.equal(w, "b"), "?", w),
    "mask": lambda w: tf.boolean_mask(w, w != "a"),
    "pad": lambda w: tf.pad(w, [[0, 5 - tf.size(w)]], constant_values="-"),
    "cond": lambda w: tf.cond(tf.size(w) > 2, lambda: w[:1], lambda: w),
    "loop": lambda w: tf.map_fn(lambda x: tf.size(split(x)), w, fn_output_signature=tf.int32),
    "numbers": lambda w: tf.cast(w == "b", tf.float32) * 2 + 1,
}


@pytest.mark.parametrize("name", STRUCTURAL)
def test_strings_of_unknown_number_pass_through_ops(name):
    compiled = tf.function(lambda text: STRUCTURAL[name](split(text)))
    for text in ("a b", "c b a b"):
        expected = STRUCTURAL[name](tf.constant(text.split()))
        np.testing.assert_array_equal(compiled(tf.constant(text)).numpy(), expected.numpy())
    assert compiled.experimental_get_tracing_count() == 1


def test_it_runs_at_every_call_in_order_with_assignments():
    seen, count = [], tf.Variable(0)

    @tf.py_function(Tout=tf.float32)
    def half(x):
        return x.numpy() / 2

    @tf.function
    def step():
        count.assign_add(1)
        tf.py_function(lambda: seen.append(int(count)), [], [])
        return half(count)

    assert [step(), step()] == [0.5, 1.0]
    assert seen == [1, 2]


def test_in_map_a_dtype_stands_for_any_rank():
    def load(n):
        image, label = tf.py_function(lambda n: (np.ones((n, 2)), n), [n], [tf.float32, tf.int64])
        image.set_shape([None, 2])
        return image * 2, label

    images, labels = next(iter(tf.data.Dataset.range(1, 3).map(load).padded_batch(2)))
    assert images.numpy().tolist() == [[[2, 2], [0, 0]], [[2, 2], [2, 2]]]
    assert labels.numpy().tolist() == [1, 2]


def test_one_function_may_give_another_rank_at_each_call():
    arrays = [np.ones((2, 2, 3), np.float32), np.ones((2, 2), np.float32)]

    def load(image, mask):
        return [tf.numpy_function(lambda i: arrays[i], [n], tf.float32) for n in (image, mask)]

    compiled = tf.function(load)
    calls = [compiled(tf.constant(0), tf.constant(1)) for _ in range(2)]
    elements = list(tf.data.Dataset.from_tensor_slices(([0, 0], [1, 1])).map(load))
    assert [[x.shape for x in pair] for pair in calls + elements] == [[(2, 2, 3), (2, 2)]] * 4


def test_results_are_checked():
    with pytest.raises(ValueError, match="TensorSpec"):
        tf.function(lambda: tf.py_function(lambda: [1.0, 2.0], [], tf.TensorSpec([])))()
    with pytest.raises(ValueError, match="returns 1 values, but Tout has 2"):
        tf.py_function(lambda: 1.0, [], [tf.float32, tf.float32])


def test_in_fit_a_layers_result_is_like_its_input_and_a_metrics_a_scalar():
    def worst(y_true, y_pred):
        error = tf.numpy_function(lambda a, b: np.abs(a - b).max(), [y_true, y_pred], tf.float32)
        return tf.ensure_shape(error, [])

    root = tf.keras.layers.Lambda(lambda x: tf.numpy_function(np.sqrt, [x], tf.float32))
    model = tf.keras.Sequential([root])
    model.compile(loss="mae", metrics=[worst])
    assert model.evaluate(np.float32([[4], [16]]), np.float32([[1], [1]]), verbose=0) == [2, 3]
