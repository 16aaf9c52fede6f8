"""Metrics. The numbers of those that Keras has too are compared in `differential/`."""

import numpy as np
import pytest
from support import assert_close, in_every_mode, run_in

import tideflow as tf

metrics = tf.keras.metrics
STOCK = [
    value
    for name, value in vars(metrics).items()
    if isinstance(value, type)
    and issubclass(value, metrics.Metric)
    and name not in ("Metric", "Mean", "Sum", "MeanMetricWrapper")
]


class Hits(metrics.Metric):
    def __init__(self, margin=0.5, **kwargs):
        super().__init__(**kwargs)
        self.margin = margin
        self.hits = self.add_weight(name="hits", initializer="zeros", dtype="int32")
        self.sums = self.add_variable((2,), tf.keras.initializers.Zeros())
        self.error = metrics.MeanAbsoluteError()

    def update_state(self, y_true, y_pred, sample_weight=None):
        self.hits.assign_add(tf.reduce_sum(tf.cast(abs(y_true - y_pred) < self.margin, "int32")))
        self.error.update_state(y_true, y_pred)

    def result(self):
        return {"hits": self.hits, "error": self.error.result()}


@pytest.mark.parametrize("make", STOCK)
def test_masked_and_empty_batches_change_nothing(make):
    metric = make(threshold=0.5) if make in (metrics.F1Score, metrics.FBetaScore) else make()
    assert np.isfinite(metric.result()).all()
    is_sparse = "Sparse" in make.__name__
    labels = tf.constant([[0, 1, 1]] if is_sparse else [[[1, 0], [0, 1], [0, 1]]])
    scores = tf.constant([[[0.7, 0.3], [0.8, 0.2], [0.4, 0.6]]])
    expected = metric(labels[:, :2], scores[:, :2])

    metric = type(metric).from_config(metric.get_config())
    scores._keras_mask = tf.constant([[True, True, False]])
    assert_close(metric(labels, scores), expected)
    assert_close(metric(labels[:0], scores[:0]), expected)
    assert_close(metric.result(), expected)
    metric.reset_state()
    assert not any(np.any(variable) for variable in metric.variables)


@pytest.mark.parametrize("sizes", [[5], [1] * 5, [2, 2, 1], [4, 1]])
def test_a_mean_does_not_depend_on_the_batches(sizes):
    metric = metrics.MeanAbsoluteError()
    for errors in np.split(np.array([[1.0], [1], [1], [1], [6]]), np.cumsum(sizes)[:-1]):
        metric.update_state(np.zeros_like(errors), errors)
    assert metric.result() == 2


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_one_column_of_scores(shape):
    labels, scores = np.reshape([1, 0, 1, 0], shape), [[0.9], [0.2], [0.4], [0.6]]
    assert metrics.BinaryAccuracy()(labels, scores) == 0.5
    for make in (
        metrics.CategoricalAccuracy,
        metrics.SparseCategoricalAccuracy,
        metrics.TopKCategoricalAccuracy,
    ):
        with pytest.raises(ValueError, match=r"one column.*binary_accuracy"):
            make()(labels, scores)
    with pytest.warns(UserWarning, match="threshold=0.5"):
        metrics.F1Score(name=f"f1 of {shape}")(labels, scores)


@in_every_mode
@pytest.mark.parametrize("predictions", [[0, 0, 0, 0], [0.1, 0.2, 0.0, 0.4]])
def test_recall_by_class(mode, predictions):
    made = [
        metrics.BinaryAccuracy(),
        metrics.UnweightedAverageRecall(),
        metrics.PerClassRecall(),
        metrics.ConfusionMatrix(),
    ]
    results = run_in(
        mode, lambda y, p: [metric(y, p) for metric in made], [0, 0, 0, 1], predictions
    )
    assert_close(results, [0.75, 0.5, [1, 0], [[3, 0], [1, 0]]])


@pytest.mark.parametrize("encode", [tf.constant, lambda labels: tf.one_hot(labels, 3)])
def test_an_absent_class_gives_no_nan(encode):
    recalls, mean = metrics.PerClassRecall(), metrics.UnweightedAverageRecall()
    batch = encode([0, 0, 2]), tf.one_hot([0, 1, 2], 3)
    assert_close([recalls(*batch), mean(*batch)], [[0.5, 0, 1], 0.75])
    batch = encode([1, 1]), tf.one_hot([1, 0], 3), [1, 3]
    assert_close([recalls(*batch), mean(*batch)], [[0.5, 0.25, 1], 1.75 / 3])


def test_auc_is_the_same_after_another_stage_and_however_often_it_is_read():
    auc = metrics.AUC()
    auc.update_state([1, 0], [0.1, 0.9])
    auc.reset_states()
    auc.update_state([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    assert [auc.result() for _ in range(3)] == [0.75] * 3
    assert (len(auc.thresholds), auc.true_positives[0]) == (200, 2)


def test_ignored_labels_are_left_out_of_the_mean():
    metric = metrics.SparseCategoricalCrossentropy(ignore_class=-1)
    assert_close(metric([0, -1], [[0.25, 0.75], [0.5, 0.5]]), np.log(4))


def test_counts_stay_exact_where_float32_would_stall():
    total, found = metrics.Sum(), metrics.TruePositives()
    for weight in (2.0**24, 1, 1):
        total.update_state(1, weight)
        found.update_state([1], [1], [weight])
    assert total.result() == found.result() == 2**24 + 2
    assert total.result().dtype == tf.float32


def test_a_subclass_with_its_own_state():
    metric = Hits(margin=1.0)
    tf.function(metric.update_state)(tf.zeros([2, 1]), tf.constant([[0.5], [1.5]]))
    assert {key: float(value) for key, value in metric.result().items()} == {"hits": 1, "error": 1}
    assert (metric.name, len(metric.variables)) == ("hits", 4)
    assert Hits.from_config(metric.get_config()).margin == 1
    metric.reset_state()
    assert {key: float(value) for key, value in metric.result().items()} == {"hits": 0, "error": 0}


def test_subclasses_of_stock_metrics():
    class PickedPrecision(metrics.Precision):
        resets = 0

        def update_state(self, y_true, y_pred, sample_weight=None):
            super().update_state(y_true, tf.argmax(y_pred, -1), sample_weight)

        def reset_states(self):
            self.resets += 1
            super().reset_states()

    metric = PickedPrecision()
    assert (metric.name, metric([1, 0], [[0, 1], [0, 1]])) == ("picked_precision", 0.5)
    metric.reset_state()
    assert (metric.resets, metric.result()) == (1, 0)


def test_a_reset_spares_a_layer_that_the_metric_holds():
    metric = Hits()
    metric.encoder = tf.keras.layers.Dense(1, kernel_initializer="ones")
    metric.encoder.build((None, 1))
    metric.encoder.trainable = False
    metric.reset_state()
    assert metric.encoder.kernel == 1


def test_a_metric_is_saved_with_its_holder_but_is_no_weight():
    def holder():
        layer = tf.keras.layers.Dense(1, use_bias=False)
        layer.build((None, 1))
        layer.tracker = metrics.F1Score()
        return layer

    first, second = holder(), holder()
    batch = tf.eye(2), [[0.9, 0.1], [0.8, 0.2]]
    first.tracker.update_state(*batch)
    assert (len(first.weights), first.tracker.name) == (1, "f1_score")
    second.load_state_dict(first.state_dict())
    assert_close(second.tracker(tf.eye(2), tf.eye(2)), [0.8, 2 / 3])


def test_names_and_configs():
    for name, cls in (
        ("mae", metrics.MeanAbsoluteError),
        ("AUC", metrics.AUC),
        ("auc", metrics.AUC),
        ("accuracy", metrics.Accuracy),
        ("f1_score", metrics.F1Score),
        ("r2_score", metrics.R2Score),
    ):
        assert type(metrics.get(name)) is cls
    copy = metrics.deserialize(metrics.serialize(metrics.Recall(0.25, name="found")))
    assert (copy.name, copy.thresholds) == ("found", 0.25)
    wrapper = metrics.MeanMetricWrapper(metrics.huber, delta=2.0)
    assert metrics.get(metrics.serialize(wrapper))([[0.0]], [[3.0]]) == 4


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: metrics.get("acuracy"), 'no metric "acuracy".*binary_accuracy'),
        (lambda: metrics.Precision(thresholds=1.5), "thresholds"),
        (lambda: metrics.Precision(class_id=0)([1], [1]), "class_id"),
        (lambda: metrics.Recall()([0, 1], tf.eye(2)), r"labels \[2\].*predictions \[2, 2\]"),
        (lambda: metrics.AUC(curve="PRGAIN"), "curve"),
        (
            lambda: metrics.AUC(multi_label=True, num_labels=3)(tf.eye(2), tf.eye(2)),
            "3 classes.*have 2",
        ),
        (lambda: metrics.F1Score(average="mean"), "average"),
        (lambda: metrics.ConfusionMatrix(3)([0, 5], [0, 1]), "5"),
        (lambda: metrics.ConfusionMatrix(3)([0, -1], [0, 1]), "-1"),
        (lambda: metrics.Metric().result(), "must define `result`"),
        (lambda: metrics.Mean().totl, "totl"),
    ],
)
def test_errors_name_the_cause(action, words):
    with pytest.raises(Exception, match=words):
        action()
