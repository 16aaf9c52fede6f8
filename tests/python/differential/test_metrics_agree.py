"""Every metric that Keras has too, over several updates."""

import numpy as np
import pytest
from reference import agree, stock_names, tensorflow, tideflow

RANDOM = np.random.default_rng(1)
SHAPE = (3, 16, 4)  # updates, batch, classes
LOGITS = RANDOM.normal(0, 2, SHAPE).astype("float32")
UNIT = RANDOM.uniform(0.01, 0.99, SHAPE).astype("float32")
TARGETS = LOGITS + RANDOM.normal(0, 1, SHAPE).astype("float32")
BITS = (RANDOM.uniform(size=SHAPE) < UNIT).astype("int32")
CLASSES = RANDOM.integers(0, 4, SHAPE[:2])
ONE_HOT = np.eye(4, dtype="float32")[CLASSES]
WEIGHTS = RANDOM.uniform(0, 2, SHAPE[:2]).astype("float32")
SMOOTH_LOGITS = {"from_logits": True, "label_smoothing": 0.1}

MEANS = [
    *(
        (name, {}, TARGETS, LOGITS)
        for name in (
            "MeanSquaredError",
            "MeanAbsoluteError",
            "MeanAbsolutePercentageError",
            "MeanSquaredLogarithmicError",
            "LogCoshError",
            "CosineSimilarity",
        )
    ),
    *(
        (name, {}, ONE_HOT, UNIT)
        for name in (
            "Poisson",
            "KLDivergence",
            "Hinge",
            "SquaredHinge",
            "CategoricalHinge",
            "CategoricalAccuracy",
            "BinaryAccuracy",
            "BinaryCrossentropy",
            "CategoricalCrossentropy",
        )
    ),
    ("Accuracy", {}, BITS, ONE_HOT),
    ("BinaryAccuracy", {"threshold": 0.3}, BITS, UNIT),
    ("BinaryCrossentropy", SMOOTH_LOGITS, BITS, LOGITS),
    ("CategoricalCrossentropy", SMOOTH_LOGITS, ONE_HOT, LOGITS),
    ("SparseCategoricalCrossentropy", {"from_logits": True}, CLASSES, LOGITS),
    ("SparseCategoricalAccuracy", {}, CLASSES, LOGITS),
    ("TopKCategoricalAccuracy", {"k": 2}, ONE_HOT, LOGITS),
    ("SparseTopKCategoricalAccuracy", {"k": 2}, CLASSES, LOGITS),
    ("SparseTopKCategoricalAccuracy", {"k": 2, "from_sorted_ids": True}, CLASSES, LOGITS.argsort()),
]
OTHERS = [
    ("RootMeanSquaredError", {}, TARGETS, LOGITS),
    ("SparseCategoricalAccuracy", {}, CLASSES[..., None].astype("float32"), LOGITS),
    *(
        ("R2Score", arguments, TARGETS, LOGITS)
        for arguments in (
            {},
            {"class_aggregation": None},
            {"class_aggregation": "variance_weighted_average"},
            {"num_regressors": 3},
        )
    ),
    *(
        (name, arguments, BITS, UNIT)
        for name in (
            "TruePositives",
            "FalsePositives",
            "TrueNegatives",
            "FalseNegatives",
            "Precision",
            "Recall",
        )
        for arguments in ({}, {"thresholds": [0.7, 0.2]}, {"thresholds": [0.1, 0.2, 0.4, 0.6, 0.9]})
    ),
    *(
        (name, arguments, BITS, UNIT)
        for name in ("Precision", "Recall")
        for arguments in (
            {"top_k": 2},
            {"class_id": 1},
            {"top_k": 1, "class_id": 2, "thresholds": 0.8},
        )
    ),
    *(
        ("AUC", {"curve": curve, "summation_method": method}, BITS, UNIT)
        for curve in ("ROC", "PR")
        for method in ("interpolation", "minoring", "majoring")
    ),
    *(
        ("AUC", arguments, BITS, UNIT)
        for arguments in (
            {"num_thresholds": 3},
            {"thresholds": [0.6, 0.1, 0.3]},
            {"label_weights": [1, 2, 0, 3]},
            {"multi_label": True},
            {"multi_label": True, "num_labels": 4, "curve": "PR", "label_weights": [1, 2, 0, 3]},
        )
    ),
    ("AUC", {"from_logits": True}, BITS, LOGITS),
    ("AUC", {}, BITS[..., 0], UNIT[..., :1]),
    *(
        ("F1Score", {"average": average}, ONE_HOT, UNIT)
        for average in (None, "micro", "macro", "weighted")
    ),
    ("FBetaScore", {"beta": 2.0, "threshold": 0.4}, BITS, UNIT),
]


def test_no_metric_is_left_out():
    metrics = tideflow.keras.metrics
    shared = stock_names(metrics, metrics.Metric) & set(dir(tensorflow.keras.metrics))
    assert shared == {case[0] for case in MEANS + OTHERS} | {"Mean", "Sum", "MeanMetricWrapper"}


def cases(table):
    return pytest.mark.parametrize(
        ("name", "arguments", "labels", "scores"), table, ids=[c[0] for c in table]
    )


@cases(MEANS + OTHERS)
def test_metric(name, arguments, labels, scores):
    def program(tf):
        metric = getattr(tf.keras.metrics, name)(**arguments)
        metric = type(metric).from_config(metric.get_config())
        # Keras's counts return their variable itself.
        first = np.array(metric(tf.constant(labels[0]), tf.constant(scores[0])))
        update = metric.update_state
        if tf is tideflow:
            specs = [
                tf.TensorSpec([None, *x.shape[2:]], x.dtype) for x in (labels, scores, WEIGHTS)
            ]
            update = tf.function(lambda *batch: metric.update_state(*batch), input_signature=specs)
        update(*(tf.constant(x[1]) for x in (labels, scores, WEIGHTS)))
        second = np.array(metric.result())
        metric.reset_state()
        update(*(tf.constant(x[2, :9]) for x in (labels, scores, WEIGHTS)))
        return first, second, metric.result(), metric.name.rstrip("0123456789_")

    agree(program, 1e-4)


@cases(MEANS[:-1])
def test_masked_sequences(name, arguments, labels, scores):
    def program(tf):
        metric = getattr(tf.keras.metrics, name)(**arguments)
        found = []
        for steps, weights in ((16, None), (5, WEIGHTS[:, :5])):
            y_pred = tf.constant(scores[:, :steps])
            y_pred._keras_mask = tf.constant(WEIGHTS[:, :steps] > 0.6)
            found.append(metric(tf.constant(labels[:, :steps]), y_pred, weights))
        return found

    agree(program, 1e-4)


@pytest.mark.parametrize("name", ["Mean", "Sum"])
def test_plain_values(name):
    def program(tf):
        metric = getattr(tf.keras.metrics, name)()
        updates = [
            (3.0,),
            (2.0, 5.0),
            ([1, 2],),
            (UNIT,),
            (UNIT, 0.5),
            (UNIT, WEIGHTS),
            (UNIT, WEIGHTS[:, 0]),
        ]
        return [metric(*update) for update in updates]

    agree(program)


def test_functions_and_wrappers():
    def program(tf):
        def within(y_true, y_pred, distance):
            return tf.cast(tf.abs(y_true - y_pred) < distance, "float32")

        metrics = tf.keras.metrics
        return [
            metrics.MeanMetricWrapper(within, distance=0.5)(TARGETS, LOGITS, WEIGHTS),
            metrics.binary_accuracy(BITS, UNIT, 0.7),
            metrics.categorical_accuracy(ONE_HOT, UNIT),
            metrics.sparse_categorical_accuracy(CLASSES, UNIT),
            metrics.top_k_categorical_accuracy(ONE_HOT, UNIT, 2),
            metrics.sparse_top_k_categorical_accuracy(CLASSES, UNIT, 3),
            metrics.MAE(TARGETS, LOGITS),
        ]

    agree(program)
