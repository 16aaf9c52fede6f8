"""`fit`, `evaluate` and `predict` give Keras's histories, results and weights."""

import numpy as np
import pytest
from reference import agree, set_equal_weights

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(12, 4))
Y = RANDOM.normal(size=(12, 1))
LABELS = np.arange(12) % 3
WEIGHTS = RANDOM.uniform(0.5, 2, 12)


def network(tf, units=1, activation=None, model=None):
    layers = tf.keras.layers
    inputs = tf.keras.Input((4,))
    hidden = layers.Dense(5, "tanh", kernel_regularizer="l2", activity_regularizer="l1")(inputs)
    return (model or tf.keras.Model)(inputs, layers.Dense(units, activation)(hidden))


def outcome(model, x, y=None, **options):
    set_equal_weights(model)
    history = model.fit(x, y, **{"epochs": 2, "shuffle": False, "verbose": 0, **options})
    return {
        "history": history.history,
        "names": [list(history.history), model.metrics_names],
        "epochs": history.epoch,
        "params": history.params,
        "weights": model.get_weights(),
        "evaluate": model.evaluate(x, y, verbose=0),
    }


@pytest.mark.filterwarnings("ignore:Your input ran out of data")
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 5, "validation_split": 0.3, "sample_weight": WEIGHTS},
        {"steps_per_epoch": 2, "batch_size": 4, "epochs": 4, "initial_epoch": 1},
        {
            "validation_data": (X[:7], Y[:7], WEIGHTS[:7]),
            "validation_batch_size": 2,
            "validation_steps": 2,
            "validation_freq": [1, 3],
            "epochs": 3,
        },
    ],
)
def test_regression(options):
    def program(tf):
        model = network(tf)
        model.compile("adam", "mse", metrics=["mae"], weighted_metrics=["mse"])
        return outcome(model, X, Y, **options), model.predict(X, batch_size=5, verbose=0)

    agree(program)


@pytest.mark.parametrize(
    ("units", "activation", "loss", "labels"),
    [
        (1, "sigmoid", "binary_crossentropy", LABELS % 2),
        (3, "softmax", "sparse_categorical_crossentropy", LABELS),
        (3, "softmax", "crossentropy", np.eye(3)[LABELS]),
    ],
)
def test_classification(units, activation, loss, labels):
    def program(tf):
        model = network(tf, units, activation)
        model.compile(loss=loss, metrics=["accuracy"])
        return outcome(model, X, labels, batch_size=6, class_weight={0: 3.0, 1: 0.5})

    agree(program)


@pytest.mark.parametrize("as_dict", [False, True])
def test_several_inputs_and_outputs(as_dict):
    def program(tf):
        layers = tf.keras.layers
        left, right = tf.keras.Input((4,), name="left"), tf.keras.Input((1,), name="right")
        hidden = layers.Dense(3)(layers.Concatenate()([left, right]))
        price = layers.Dense(1, name="price")(hidden)
        kind = layers.Dense(3, "softmax", name="kind")(hidden)
        named = {"price": price, "kind": kind}
        model = tf.keras.Model({"left": left, "right": right}, named if as_dict else [price, kind])
        model.compile(
            "sgd",
            loss={"price": "mse", "kind": "sparse_categorical_crossentropy"},
            loss_weights={"price": 0.25, "kind": 2.0},
            metrics={"price": ["mae", "mse"], "kind": "accuracy"},
        )
        x, y = {"right": Y, "left": X}, {"price": Y, "kind": LABELS}
        return outcome(model, x, y, batch_size=6), model.predict(x, batch_size=6, verbose=0)

    agree(program)


def test_an_output_without_a_loss_and_weights_for_each():
    def program(tf):
        inputs = tf.keras.Input((4,))
        outputs = [tf.keras.layers.Dense(1, name=name)(inputs) for name in "ba"]
        model = tf.keras.Model(inputs, [*outputs, outputs[0] * 2])
        model.compile("sgd", ["mse", "mae", None], weighted_metrics=[["mae"], ["mse"], []])
        weights = [WEIGHTS, WEIGHTS[::-1], WEIGHTS]
        return outcome(model, X, [Y, -Y, Y], batch_size=6, sample_weight=weights)["history"]

    agree(program)


def test_a_dataset_and_the_calls_on_one_batch():
    def program(tf):
        model = network(tf)
        model.compile("rmsprop", tf.keras.losses.Huber(), metrics=["mae"])
        data = tf.data.Dataset.from_tensor_slices((X, Y, WEIGHTS)).batch(5)
        return [
            outcome(model, data, validation_data=data),
            model.train_on_batch(X, Y, return_dict=True),
            model.train_on_batch(X, LABELS, class_weight={1: 4.0}, return_dict=True),
            model.test_on_batch(X, Y, WEIGHTS, return_dict=True),
            model.predict_on_batch(X),
            model.predict(data, steps=2, verbose=0),
        ]

    agree(program)


def test_a_step_that_updates_the_compiled_metrics_itself():
    def program(tf):
        class Custom(tf.keras.Model):
            def train_step(self, data):
                x, y = data
                with tf.GradientTape() as tape:
                    y_pred = self(x, training=True)
                    loss = self.compute_loss(y=y, y_pred=y_pred)
                self.optimizer.apply(tape.gradient(loss, self.weights), self.weights)
                for metric in self.metrics:
                    metric.update_state(*([loss] if metric.name == "loss" else [y, y_pred]))
                return {metric.name: metric.result() for metric in self.metrics}

        model = network(tf, model=Custom)
        model.compile("adam", "mse", metrics=["mae"])
        return outcome(model, X, Y, batch_size=5, validation_data=(X, Y))

    agree(program)


def test_an_overridden_loss_with_a_metric_in_an_attribute():
    def program(tf):
        class Penalised(tf.keras.Model):
            def __init__(self):
                super().__init__()
                self.body = network(tf)
                self.size = tf.keras.metrics.Mean(name="size")

            def call(self, x):
                return self.body(x)

            def compute_loss(self, x, y, y_pred, sample_weight):
                size = tf.reduce_mean(tf.abs(y_pred))
                self.size.update_state(size)
                return super().compute_loss(x, y, y_pred, sample_weight) + size

        model = Penalised()
        model.compile("sgd", "mse")
        return outcome(model, X, Y, batch_size=5)

    agree(program)


def test_a_model_of_two_models_with_its_own_compile():
    def program(tf):
        class Adversaries(tf.keras.Model):
            def __init__(self):
                super().__init__()
                self.maker, self.judge = network(tf, 4), network(tf)
                self.trackers = [tf.keras.metrics.Mean(name=name) for name in ("maker", "judge")]

            def compile(self, optimizers):
                super().compile()
                self.optimizers = optimizers

            @property
            def metrics(self):
                return self.trackers

            def train_step(self, real):
                with tf.GradientTape(persistent=True) as tape:
                    fake = tf.reduce_mean(self.judge(self.maker(real[::-1])))
                    losses = [-fake, fake - tf.reduce_mean(self.judge(real))]
                for i, part in enumerate([self.maker, self.judge]):
                    gradients = tape.gradient(losses[i], part.weights)
                    self.optimizers[i].apply_gradients(zip(gradients, part.weights, strict=True))
                    self.trackers[i].update_state(losses[i])
                return {tracker.name: tracker.result() for tracker in self.trackers}

        model = Adversaries()
        set_equal_weights(model)
        model.compile([tf.keras.optimizers.SGD(0.1), tf.keras.optimizers.SGD(0.05, 0.9)])
        history = model.fit(X, batch_size=5, epochs=2, shuffle=False, verbose=0)
        return history.history, model.get_weights()

    agree(program)
