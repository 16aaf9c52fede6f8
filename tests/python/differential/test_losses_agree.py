"""Every loss, sampled loss and activation against TensorFlow."""

import numpy as np
import pytest
from reference import agree, stock_names, tideflow

RANDOM = np.random.default_rng(0)
SHAPE = (4, 3, 5)
LOGITS = RANDOM.normal(0, 2, SHAPE).astype("float32")
UNIT = RANDOM.uniform(0.05, 0.95, SHAPE).astype("float32")
DISTRIBUTION = UNIT / UNIT.sum(-1, keepdims=True)
TARGETS = RANDOM.normal(0, 2, SHAPE).astype("float32")
BITS = RANDOM.integers(0, 2, SHAPE)
CLASSES = RANDOM.integers(0, 5, SHAPE[:2])
ONE_HOT = np.eye(5, dtype="float32")[CLASSES]
WEIGHTS = RANDOM.uniform(0, 2, SHAPE[:2]).astype("float32")
MASK = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0]], bool)
ALPHAS = [0.1, 0.2, 0.3, 0.4, 0.5]
SMOOTH_LOGITS = {"from_logits": True, "label_smoothing": 0.2}

# The class, its function, the arguments of both, labels and predictions.
LOSSES = [
    ("MeanSquaredError", "MSE", {}, TARGETS, LOGITS),
    ("MeanAbsoluteError", "MAE", {}, TARGETS, LOGITS),
    ("MeanAbsolutePercentageError", "MAPE", {}, TARGETS, LOGITS),
    ("MeanSquaredLogarithmicError", "MSLE", {}, TARGETS, LOGITS),
    ("Huber", "huber", {"delta": 1.5}, TARGETS, LOGITS),
    ("LogCosh", "logcosh", {}, TARGETS, LOGITS),
    ("CosineSimilarity", "cosine_similarity", {}, TARGETS, LOGITS),
    ("Poisson", "poisson", {}, BITS, UNIT),
    ("KLDivergence", "KLD", {}, ONE_HOT, DISTRIBUTION),
    ("Hinge", "hinge", {}, BITS, LOGITS),
    ("Hinge", "hinge", {}, BITS * 2 - 1, LOGITS),
    ("SquaredHinge", "squared_hinge", {}, BITS, LOGITS),
    ("CategoricalHinge", "categorical_hinge", {}, ONE_HOT, LOGITS),
    *(
        (name, function, arguments, labels, LOGITS if "from_logits" in arguments else scores)
        for name, function, labels, scores, variants in [
            ("BinaryCrossentropy", "binary_crossentropy", BITS, UNIT, [{}, SMOOTH_LOGITS]),
            (
                "CategoricalCrossentropy",
                "categorical_crossentropy",
                ONE_HOT,
                UNIT,
                [{}, SMOOTH_LOGITS],
            ),
            (
                "SparseCategoricalCrossentropy",
                "sparse_categorical_crossentropy",
                CLASSES,
                DISTRIBUTION,
                [{}, SMOOTH_LOGITS, {"ignore_class": 2}, {"label_smoothing": 0.1}],
            ),
            (
                "BinaryFocalCrossentropy",
                "binary_focal_crossentropy",
                BITS,
                UNIT,
                [{}, {"apply_class_balancing": True, "gamma": 1.5, **SMOOTH_LOGITS}],
            ),
            (
                "CategoricalFocalCrossentropy",
                "categorical_focal_crossentropy",
                ONE_HOT,
                UNIT,
                [{}, {"alpha": ALPHAS, **SMOOTH_LOGITS}],
            ),
            (
                "SparseCategoricalFocalCrossentropy",
                "sparse_categorical_focal_crossentropy",
                CLASSES,
                UNIT,
                [{}, {"alpha": ALPHAS, "from_logits": True, "ignore_class": 2}],
            ),
        ]
        for arguments in variants
    ),
]


def test_no_loss_is_left_out():
    losses = tideflow.keras.losses
    assert stock_names(losses, losses.Loss) == {case[0] for case in LOSSES} | {
        "LossFunctionWrapper"
    }


def with_gradient(tf, function, x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return y, tape.gradient(y, x)


@pytest.mark.parametrize(
    ("name", "function", "arguments", "labels", "scores"), LOSSES, ids=[c[0] for c in LOSSES]
)
def test_loss(name, function, arguments, labels, scores):
    def program(tf):
        y_true = tf.constant(labels)
        found = []
        for reduction in ("sum_over_batch_size", "mean_with_sample_weight", "sum", None):
            loss = getattr(tf.keras.losses, name)(reduction=reduction, **arguments)
            loss = type(loss).from_config(loss.get_config())

            def every_way(y_pred, loss=loss):
                masked = tf.identity(y_pred)
                masked._keras_mask = tf.constant(MASK)
                return tf.stack(
                    [
                        loss(y_true, y_pred),
                        loss(y_true, y_pred, WEIGHTS),
                        loss(y_true, y_pred, WEIGHTS[:, :1]),
                        loss(y_true, masked),
                        loss(y_true, masked, WEIGHTS),
                    ]
                )

            if tf is tideflow and reduction == "sum_over_batch_size":
                every_way = tf.function(every_way, input_signature=[tf.TensorSpec([None, None, 5])])
            found.append(with_gradient(tf, every_way, scores))
        plain = getattr(tf.keras.losses, function)(y_true, tf.constant(scores), **arguments)
        return found, plain, loss.name, sorted({*loss.get_config(), "dtype"})

    agree(program, 1e-4)


@pytest.mark.parametrize(
    ("name", "labels", "scores"),
    [
        ("BinaryCrossentropy", BITS, UNIT),
        ("CategoricalCrossentropy", ONE_HOT, UNIT),
        ("CosineSimilarity", TARGETS, LOGITS),
        ("CategoricalFocalCrossentropy", ONE_HOT, UNIT),
    ],
)
def test_axis(name, labels, scores):
    agree(lambda tf: getattr(tf.keras.losses, name)(axis=1, reduction=None)(labels, scores))


@pytest.mark.parametrize(
    "shapes",
    [((4,), (4, 1)), ((4, 1), (4,)), ((2, 2), (2, 2, 1)), ((2, 2, 1), (2, 2)), ((4,), (4,))],
)
def test_ranks_are_matched(shapes):
    y_true, y_pred = BITS[:, 0, 0].reshape(shapes[0]), UNIT[:, 0, 0].reshape(shapes[1])
    names = ("MeanSquaredError", "BinaryCrossentropy", "Hinge", "Poisson")
    agree(lambda tf: [getattr(tf.keras.losses, n)(reduction=None)(y_true, y_pred) for n in names])


def test_own_code_sees_the_shapes_that_keras_gives():
    def program(tf):
        seen = []

        def note(y_true, y_pred):
            seen.append([len(y_true.shape), len(y_pred.shape)])
            return y_pred

        class Noting(tf.keras.losses.Loss):
            def call(self, y_true, y_pred):
                return note(y_true, y_pred)

        model = tf.keras.Sequential([tf.keras.layers.Identity()])
        for shapes in [((4,), (4, 1)), ((4, 1), (4,)), ((4, 2), (4, 2, 1))]:
            y_true, y_pred = map(tf.ones, shapes)
            Noting()(y_true, y_pred)
            tf.keras.metrics.MeanMetricWrapper(note)(y_true, y_pred)
            model.compile(loss=note)
            model.compute_loss(None, y_true, y_pred)
        return seen

    agree(program)


@pytest.mark.parametrize(
    ("name", "activation", "labels"),
    [
        ("SparseCategoricalCrossentropy", "softmax", [0]),
        ("CategoricalCrossentropy", "softmax", [[1, 0]]),
        ("BinaryCrossentropy", "sigmoid", [[1, 0]]),
    ],
)
def test_saturated_activations_keep_their_gradient(name, activation, labels):
    def program(tf):
        loss, activate = getattr(tf.keras.losses, name)(), tf.keras.activations.get(activation)
        y_true = tf.constant(labels)
        return [
            with_gradient(tf, lambda x: loss(y_true, activate(x)), [[0.0, 50.0]]),
            loss(y_true, activate(tf.constant([[0.0, 50.0]])) * 1.0),
        ]

    agree(program)


@pytest.mark.parametrize("name", ["nce_loss", "sampled_softmax_loss"])
@pytest.mark.parametrize("num_true", [1, 2])
@pytest.mark.parametrize("remove_hits", [False, True])
def test_sampled_loss(name, num_true, remove_hits):
    def program(tf):
        weights, biases = tf.Variable(LOGITS.reshape(12, 5)), tf.Variable(WEIGHTS.reshape(12))
        inputs = tf.Variable(UNIT[:, 0])
        sampled = [
            tf.constant(x) for x in (np.array([1, 4, 9]), UNIT[:, 1, :num_true], UNIT[0, :, 0])
        ]
        labels = tf.constant([[1, 2], [3, 9], [4, 4], [0, 11]], tf.int64)[:, :num_true]
        with tf.GradientTape() as tape:
            loss = getattr(tf.nn, name)(
                weights, biases, labels, inputs, 3, 12, num_true, sampled, remove_hits
            )
        return loss, tape.gradient(loss, [weights, biases, inputs])

    agree(program)


def test_expected_counts_of_the_samplers():
    def program(tf):
        common = (tf.constant([[0, 3], [5, 1]], tf.int64), 2, 4, False, 6)
        unigrams = {"unigrams": [1, 2, 3, 4, 5], "distortion": 0.75, "num_reserved_ids": 1}
        return [
            tf.random.uniform_candidate_sampler(*common)[1],
            tf.random.log_uniform_candidate_sampler(*common)[1],
            tf.random.fixed_unigram_candidate_sampler(*common, **unigrams)[1],
        ]

    agree(program)


def test_classification_ops():
    def program(tf):
        def weighted(x):
            return tf.nn.weighted_cross_entropy_with_logits(UNIT, x, tf.constant(ALPHAS))

        labels, guesses = CLASSES[:, 0], CLASSES[:, 1]
        return [
            with_gradient(tf, weighted, LOGITS),
            tf.math.confusion_matrix(labels, guesses),
            tf.math.confusion_matrix(labels, guesses, 7, WEIGHTS[:, 0], tf.float32),
        ]

    agree(program)


PLAIN_ACTIVATIONS = """
celu elu exponential gelu glu hard_shrink hard_sigmoid hard_silu hard_swish hard_tanh
leaky_relu linear log_sigmoid log_softmax mish relu relu6 selu sigmoid silu soft_shrink softmax
softplus softsign sparse_plus sparse_sigmoid squareplus swish tanh tanh_shrink"""


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, ()) for name in PLAIN_ACTIVATIONS.split()),
        ("relu", (0.1,)),
        ("relu", (0.0, 2.0)),
        ("relu", (0.2, 3.0, 1.0)),
        ("elu", (0.5,)),
        ("celu", (2.0,)),
        ("gelu", (True,)),
        ("softmax", (0,)),
        ("glu", (0,)),
        ("leaky_relu", (0.3,)),
        ("hard_shrink", (1.0,)),
        ("soft_shrink", (1.0,)),
        ("squareplus", (2,)),
        ("threshold", (1.0, -2.0)),
    ],
)
def test_activation(name, arguments):
    def program(tf):
        function, x = tf.keras.activations.get(name), LOGITS.reshape(10, 6)
        by_name = x if arguments else tf.keras.layers.Activation(name)(x)
        return with_gradient(tf, lambda x: tf.sin(function(x, *arguments)), x), by_name

    agree(program, 1e-4)
