"""Losses and sampled losses. Their numbers are compared with Keras's in `differential/`."""

import gc
import math
import weakref

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf

losses, metrics = tf.keras.losses, tf.keras.metrics


def masked(values, mask):
    tensor = tf.identity(values)
    tensor._keras_mask = tf.convert_to_tensor(mask)
    return tensor


class Scaled(losses.Loss):
    def __init__(self, factor, **kwargs):
        self.factor = factor
        super().__init__(**kwargs)

    def call(self, y_true, y_pred):
        return self.factor * tf.reduce_mean(tf.abs(y_true - y_pred), -1)


@in_every_mode
@pytest.mark.parametrize("label_shape", [(1, 4), (1, 4, 1)])
@pytest.mark.parametrize(("mask", "expected"), [([1, 1, 0, 0], 3), ([0, 0, 0, 0], 0)])
def test_masked_tokens_count_for_nothing(mode, label_shape, mask, expected):
    metric = metrics.MeanAbsoluteError()

    def both(scores, kept):
        arguments = tf.zeros(label_shape), masked(tf.expand_dims(scores, -1), kept)
        return losses.MeanAbsoluteError()(*arguments), metric(*arguments)

    assert_close(
        run_in(mode, both, [[2.0, 4.0, 9.0, math.nan]], np.array([mask], bool)), [expected] * 2
    )


@pytest.mark.parametrize(
    "compare",
    [
        losses.MeanAbsoluteError(),
        lambda y, p: tf.reduce_mean(losses.mae(y, p)),
        losses.LossFunctionWrapper(lambda y, p: tf.abs(y - p)),
        Scaled(1),
        metrics.MeanMetricWrapper(lambda y, p: tf.abs(y - p)),
    ],
)
def test_a_column_is_never_broadcast_against_a_vector(compare):
    assert compare([0.0, 10.0, 20.0], [[1.0], [11.0], [21.0]]) == 1
    assert compare([[0.0], [10.0], [20.0]], [1.0, 11.0, 21.0]) == 1


def test_weights_belong_to_examples_and_not_to_steps():
    errors = np.array([[[1.0], [1.0]], [[3.0], [3.0]]])
    loss = losses.MeanAbsoluteError(reduction="sum")
    assert loss(np.zeros_like(errors), errors, [1, 0]) == 2
    with pytest.raises(ValueError, match=r"sample_weight has the shape \[3\]"):
        loss(errors, errors, [1, 2, 3])


def test_an_empty_batch_gives_zero_and_float64_keeps_its_digits():
    assert losses.SparseCategoricalCrossentropy()(tf.zeros([0]), tf.zeros([0, 3])) == 0
    exact = losses.MeanAbsoluteError(dtype="float64")(np.ones((1, 1)), np.array([[1 + 2.0**-40]]))
    assert exact.numpy() == 2.0**-40


@in_every_mode
@pytest.mark.parametrize(
    ("make", "labels"),
    [
        (losses.BinaryCrossentropy, [[0, 1]]),
        (losses.CategoricalCrossentropy, [[0, 1]]),
        (losses.SparseCategoricalCrossentropy, [1]),
        (losses.CategoricalFocalCrossentropy, [[0, 1]]),
    ],
)
def test_logits_given_as_probabilities_are_reported_once(mode, make, labels, recwarn):
    name = f"{make.__name__} {mode}"
    loss = make(name=name)
    run_in(mode, lambda y, p: loss(y, p), labels, [[0.0, 1.0]])
    assert not recwarn
    for _ in range(3):
        run_in(mode, lambda y, p: loss(y, p), labels, [[-2.0, 3.0]])
    (warning,) = recwarn
    assert name in str(warning.message)
    assert "from_logits=True" in str(warning.message)


def test_the_logits_behind_a_layer_are_used_through_masks():
    layer = tf.keras.layers.Activation("softmax")
    scores = layer(masked([[[0.0, 50.0], [0.0, 0.0]]], [[True, False]]))
    assert_close(losses.SparseCategoricalCrossentropy()([[0, 0]], scores), 50)
    with pytest.warns(UserWarning, match='"twice" has from_logits=True.*softmax'):
        assert_close(losses.SparseCategoricalCrossentropy(True, name="twice")([[0, 0]], scores), 50)


def test_the_logits_of_another_activation_are_not_used():
    scores = tf.sigmoid([[0.0, math.log(3)]])
    assert_close(losses.categorical_crossentropy([[1, 0]], scores), [-math.log(0.5 / 1.25)])


def test_probabilities_that_a_tape_watches_get_their_gradient():
    p = tf.sigmoid([[0.0]])
    with tf.GradientTape() as tape:
        tape.watch(p)
        loss = losses.binary_crossentropy([[1]], p)
    assert_close(tape.gradient(loss, p), [[-2]])


@in_every_mode
@pytest.mark.parametrize(
    "function",
    [losses.sparse_categorical_crossentropy, losses.sparse_categorical_focal_crossentropy],
)
@pytest.mark.parametrize("label", [7, -1])
def test_a_label_outside_the_classes_is_named(mode, function, label):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"label.* {label}"):
        run_in(mode, function, [0, label], tf.fill([2, 4], 0.25))


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: losses.get("msee"), 'no loss "msee".*mean_squared_error'),
        (lambda: losses.get(3), "not among the losses"),
        (lambda: losses.Huber(delta=0), "delta"),
        (lambda: losses.Huber(detla=1), "detla"),
        (lambda: losses.Hinge(reduction="average"), "reduction.*sum_over_batch_size"),
        (lambda: losses.Hinge(dtype="int32"), "dtype"),
        (lambda: losses.BinaryCrossentropy(label_smoothing=2), "label_smoothing"),
        (lambda: losses.categorical_crossentropy([0, 1], tf.eye(2)), '"sparse" form'),
        (lambda: losses.sparse_categorical_crossentropy(tf.eye(2), tf.eye(2)), "one-hot"),
        (lambda: losses.categorical_focal_crossentropy(tf.eye(2), tf.eye(2), [1, 2, 3]), "alpha"),
        (lambda: losses.Loss()([1], [1]), "must define `call"),
    ],
)
def test_errors_name_the_cause(action, words):
    with pytest.raises(Exception, match=words):
        action()


def test_names_and_configs():
    assert losses.get("mse") is losses.MSE is losses.mean_squared_error
    assert losses.get("bce") is losses.binary_crossentropy
    assert isinstance(losses.get("Huber"), losses.Huber)
    assert losses.deserialize(losses.serialize(losses.Huber(2.0))).delta == 2
    assert losses.deserialize(losses.serialize(losses.huber)) is losses.huber
    copy = losses.get(losses.serialize(Scaled(3, reduction=losses.Reduction.SUM)))
    assert (copy.name, copy([[0], [0]], [[1], [2]])) == ("scaled", 9)
    activations = tf.keras.activations
    assert activations.deserialize(activations.serialize(activations.gelu)) is activations.gelu


def test_subclasses_reach_their_base_and_take_structures():
    class Doubled(losses.Huber):
        def call(self, y_true, y_pred):
            return 2 * super().call(y_true, y_pred)

    class Gap(losses.Loss):
        def call(self, y_true, y_pred):
            return y_pred["far"] - y_pred["near"]

    assert Doubled(delta=1.0)([[0]], [[3]]) == 5
    assert Gap()(None, {"near": tf.ones(2), "far": tf.constant([2.0, 4.0])}) == 2


def test_a_wrapper_whose_function_refers_to_it_is_collected():
    for make in (losses.LossFunctionWrapper, metrics.MeanMetricWrapper):
        holder = []
        holder.append(make(lambda y, p, holder=holder: p))
        alive = weakref.ref(holder[0])
        del holder
        gc.collect()
        assert alive() is None


SAMPLERS = {
    "uniform": (tf.random.uniform_candidate_sampler, {}, np.full(5, 0.2)),
    "log_uniform": (
        tf.random.log_uniform_candidate_sampler,
        {},
        np.diff(np.log(np.arange(1, 7))) / np.log(6),
    ),
    "unigram": (
        tf.random.fixed_unigram_candidate_sampler,
        {"unigrams": [1, 4, 9, 16], "distortion": 0.5, "num_reserved_ids": 1},
        np.arange(5) / 10,
    ),
}


@pytest.mark.parametrize("kind", SAMPLERS)
def test_samplers_follow_their_distribution(kind):
    sampler, arguments, shares = SAMPLERS[kind]
    tf.random.set_seed(0)
    drawn, _, expected = sampler([[1]], 1, 20_000, False, 5, **arguments)
    assert_close(np.bincount(drawn, minlength=5) / 20_000, shares, 0.01)
    assert_close(expected, shares[drawn] * 20_000)

    unique = tf.function(lambda: sampler([[1]], 1, 4, True, 5, **arguments))
    draws = [[part.numpy() for part in unique()] for _ in range(20)]
    assert all(len(set(drawn)) == 4 for drawn, _, _ in draws)
    assert len({tuple(drawn) for drawn, _, _ in draws}) > 5
    for drawn, _, expected in draws:
        # Either no draw was a repeat, or one number of tries explains all the counts.
        p = shares[drawn]
        tries = round(np.log1p(-float(expected.min())) / np.log1p(-p.min()))
        assert np.allclose(expected, 4 * p) or np.allclose(expected, 1 - (1 - p) ** tries)


@pytest.mark.parametrize("loss", [tf.nn.nce_loss, tf.nn.sampled_softmax_loss])
def test_sampled_losses_are_sparse_and_use_the_current_stream(loss):
    weights, biases = tf.Variable(floats(1000, 3)), tf.Variable(tf.zeros(1000))

    def step(labels, inputs):
        with tf.GradientTape() as tape:
            value = loss(weights, biases, tf.reshape(labels, [-1, 1]), inputs, 5, 1000)
        gradients = tape.gradient(value, [weights, biases])
        return value, *(gradient.values for gradient in gradients)

    results = []
    for mode in ("eager", "compiled", "unknown sizes"):
        with tf.random.Generator(1).as_default():
            results.append(run_in(mode, step, [3, 900], floats(2, 3)))
    assert [tuple(part.shape) for part in results[0]] == [(2,), (7, 3), (7,)]
    assert_close(results[1], results[0])
    assert_close(results[2], results[0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="1000"):
        step([1000], floats(1, 3))


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (
            lambda: tf.random.uniform_candidate_sampler([[0]], 1, 6, True, 5),
            "6 different.*5 classes",
        ),
        (lambda: tf.random.uniform_candidate_sampler([0], 1, 2, True, 5), r"\[batch, num_true\]"),
        (
            lambda: tf.random.fixed_unigram_candidate_sampler(
                [[0]], 1, 2, True, 2, unigrams=[1, 0]
            ),
            "from 1 class",
        ),
        (
            lambda: tf.random.fixed_unigram_candidate_sampler(
                [[0]], 1, 1, True, 3, unigrams=[1, 1]
            ),
            "range_max is 3",
        ),
        (
            lambda: tf.random.fixed_unigram_candidate_sampler([[0]], 1, 1, True, 2, "words"),
            "vocab_file",
        ),
        (
            lambda: tf.nn.nce_loss(tf.ones([3, 9]), tf.ones(9), [[0]], tf.ones([1, 3]), 2, 9),
            r"weights \[9, features\]",
        ),
    ],
)
def test_sampling_errors_name_the_cause(action, words):
    with pytest.raises(Exception, match=words):
        action()
