"""Labels [N] and predictions [N, 1] are matched in users' own code, and never broadcast."""

import numpy as np
import pytest
from support import assert_close

import tideflow as tf
from tideflow import keras

LABELS = np.float32([0, 10, 20, 30])
SCORES = LABELS[:, None] + 1

# Each gives an error of 1 for each example, and more if it pairs one with another.
ERRORS = {
    "as given": lambda y, p: tf.abs(y - p),
    "squeezed": lambda y, p: tf.abs(y - tf.squeeze(p, -1)),
    "indexed": lambda y, p: tf.abs(p[:, 0] - y),
    "reshaped": lambda y, p: tf.abs(tf.reshape(y, [-1, 1]) - p),
    "chosen": lambda y, p: tf.where(y > p, y - p, p - y),
    "scaled": lambda y, p: tf.reduce_mean(tf.abs(y - p), -1) * (y + 1) / tf.nn.relu(p),
    "compiled": tf.function(lambda y, p: tf.abs(y - p)),
}


in_every_mode = pytest.mark.parametrize("mode", ["eager", "compiled", "any batch"])


def run_in(mode, function, *arguments):
    """Unlike `support`'s, it leaves only the batch size open: a column must be known to be one."""
    tensors = [tf.convert_to_tensor(argument) for argument in arguments]
    specs = [tf.TensorSpec([None, *x.shape[1:]], x.dtype) for x in tensors]
    if mode != "eager":
        function = tf.function(function, specs if mode == "any batch" else None)
    return function(*tensors)


def as_loss(errors):
    class Errors(keras.losses.Loss):
        def call(self, y_true, y_pred):
            return errors(y_true, y_pred)

    return Errors()


def as_metric(errors):
    class Total(keras.metrics.Metric):
        def __init__(self):
            super().__init__()
            self.total = self.add_weight()

        def update_state(self, y_true, y_pred, sample_weight=None):
            values = errors(y_true, y_pred)
            weighted = values if sample_weight is None else values * sample_weight
            self.total.assign_add(tf.reduce_sum(weighted))

        def result(self):
            return self.total

    return Total()


def identity_model(**options):
    layer = keras.layers.Dense(1, kernel_initializer="ones")
    model = keras.Sequential([keras.Input((1,)), layer])
    model.compile(keras.optimizers.SGD(0.5), **options)
    return model


@in_every_mode
@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None]], ids=["flat", "column"])
@pytest.mark.parametrize("errors", ERRORS.values(), ids=ERRORS)
def test_in_a_loop_of_the_users_own(mode, labels, errors):
    means = [
        as_loss(errors),
        keras.losses.LossFunctionWrapper(errors),
        keras.metrics.MeanMetricWrapper(errors),
    ]
    total = as_metric(errors)

    def compare(y, p, weights):
        total.update_state(y, p, sample_weight=weights)
        return [total.result(), *(mean(y, p) for mean in means)]

    assert_close(run_in(mode, compare, labels, SCORES, [1.0, 2.0, 3.0, 4.0]), [10, 1, 1, 1])


@pytest.mark.parametrize("eagerly", [False, True])
@pytest.mark.parametrize("kind", ["as given", "squeezed"])
def test_in_fit(kind, eagerly):
    errors = ERRORS[kind]
    for loss in (errors, as_loss(errors)):
        metrics = [errors, as_metric(errors)]
        model = identity_model(loss=loss, metrics=metrics, run_eagerly=eagerly)
        history = model.fit(SCORES, LABELS, verbose=0).history
        assert history == {"loss": [1], "lambda": [1], "total": [4]}
        assert_close(model.layers[0].bias, [-0.5])


def test_sequences_are_matched_too():
    labels, scores = LABELS.reshape(2, 2), SCORES.reshape(2, 2, 1)
    assert [as_loss(ERRORS[kind])(labels, scores) for kind in ("as given", "squeezed")] == [1, 1]


@in_every_mode
@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (lambda y, p: y[:, None] - y, LABELS[:, None] - LABELS),
        (lambda y, p: p - p[:, 0], LABELS[:, None] - LABELS),
        (lambda y, p: y[:, None] - p[:, 0], LABELS[:, None] - SCORES.T),
        (lambda y, p: p - y[None, :], SCORES - LABELS),
        (lambda y, p: p - tf.cast(tf.range(tf.shape(y)[0]), "float32"), SCORES - np.arange(4)),
    ],
)
def test_code_that_means_all_pairs_gets_them(mode, pairs, expected):
    loss = as_loss(lambda y, p: tf.reduce_sum(tf.abs(pairs(y, p))))
    assert_close(run_in(mode, loss, LABELS, SCORES), np.abs(expected).sum())


def test_nothing_is_matched_after_a_loss_has_failed():
    labels, scores = tf.constant(LABELS), tf.constant(SCORES)
    with pytest.raises(ZeroDivisionError):
        as_loss(lambda y, p: 1 // 0)(labels, scores)
    assert (labels - scores).shape == (4, 4)


def stock_classes(module, base, *left_out):
    found = {name: cls for name, cls in vars(module).items() if isinstance(cls, type)}
    return [
        cls
        for name, cls in found.items()
        if issubclass(cls, base) and cls is not base and not any(word in name for word in left_out)
    ]


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_every_stock_loss_and_metric_of_one_column(shape):
    labels, scores = np.float32([[1], [0], [1], [0]]), np.float32([[0.9], [0.2], [0.4], [0.6]])
    weights = np.float32([1, 2, 3, 4])
    losses = stock_classes(keras.losses, keras.losses.Loss, "Categorical", "Wrapper")
    classes = stock_classes(keras.metrics, keras.metrics.Metric, "Categorical", "Wrapper", "Sum")
    classes.remove(keras.metrics.Mean)

    def make_metrics():
        thresholded = (keras.metrics.F1Score, keras.metrics.FBetaScore)
        return [cls(threshold=0.5) if cls in thresholded else cls() for cls in classes]

    for loss in losses:
        assert loss()(labels.reshape(shape), scores, weights) == loss()(labels, scores, weights)
    model = identity_model(loss="mse", weighted_metrics=make_metrics())
    logs = model.evaluate(scores, labels.reshape(shape), 3, 0, weights, return_dict=True)
    for metric in make_metrics():
        expected = metric(labels, scores, weights)
        np.testing.assert_allclose(logs[metric.name], expected, 1e-5, err_msg=metric.name)
