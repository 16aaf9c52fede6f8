"""When callbacks run, stop and change the rate, against Keras."""

import csv

import numpy as np
import pytest
from reference import agree, set_equal_weights

X = np.random.default_rng(0).normal(size=(6, 3)).astype("float32")
Y = (X[:, :1] > 0).astype("float32")
SCORES = [5.0, 4.0, 4.5, 3.95, 3.0, 3.5, 3.6, 3.7, 3.8, 3.9]


def make_model(tf):
    model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(1, "sigmoid")])
    set_equal_weights(model)
    # Tracing would take TensorFlow longer than these few steps do.
    model.compile(
        tf.keras.optimizers.SGD(0.5), "mse", metrics=["accuracy", "mae"], run_eagerly=True
    )
    return model


def fit(tf, callback):
    def score(epoch, logs):
        logs["score"] = SCORES[epoch]

    model = make_model(tf)
    given = [tf.keras.callbacks.LambdaCallback(on_epoch_end=score), callback]
    history = model.fit(X, Y, epochs=len(SCORES), shuffle=False, verbose=0, callbacks=given)
    return history.history, history.epoch, model.get_weights()


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "min"},
        {"mode": "max", "patience": 2, "start_from_epoch": 4},
        {"mode": "min", "patience": 2, "min_delta": 0.1, "restore_best_weights": True},
        {"mode": "min", "patience": 20, "restore_best_weights": True},
        {"mode": "min", "patience": 3, "baseline": 3.5, "restore_best_weights": True},
        {"monitor": "accuracy", "patience": 3},
        {"monitor": "mae", "min_delta": 0.05, "patience": 2},
    ],
)
def test_early_stopping(options):
    def program(tf):
        stopper = tf.keras.callbacks.EarlyStopping(**{"monitor": "score", **options})
        return (
            fit(tf, stopper),
            stopper.stopped_epoch,
            stopper.best_epoch,
            stopper.wait,
            stopper.best,
        )

    agree(program)


@pytest.mark.parametrize(
    "make",
    [
        lambda c: c.ReduceLROnPlateau("score", 0.5, 1, mode="min", min_lr=0.1),
        lambda c: c.ReduceLROnPlateau("score", 0.5, 2, mode="max", cooldown=2),
        lambda c: c.LearningRateScheduler(lambda epoch, rate: rate * 0.9),
        lambda c: c.LearningRateScheduler(lambda epoch: 0.5 / (1 + epoch)),
    ],
)
def test_rates(make):
    agree(lambda tf: fit(tf, make(tf.keras.callbacks)))


def test_csv_log(tmp_path):
    def program(tf):
        path = tmp_path / f"{tf.__name__}.csv"
        for _ in range(2):
            fit(tf, tf.keras.callbacks.CSVLogger(path, separator=";", append=True))
        header, *rows = csv.reader(path.read_text().splitlines(), delimiter=";")
        return header, [[np.nan if cell == "NA" else float(cell) for cell in row] for row in rows]

    agree(program)


def test_the_order_of_hooks_and_the_names_in_their_logs():
    def program(tf):
        calls = []

        def recorder(name):
            def hook(self, *arguments, logs=None):
                *index, logs = arguments if logs is None else (*arguments, logs)
                calls.append(f"{name} {index} {sorted(logs or {})}")

            return hook

        base = tf.keras.callbacks.Callback
        names = [name for name in dir(base) if name.startswith("on_") and "train_batch" not in name]
        names = [name for name in names if name.endswith(("_begin", "_end"))]
        given = [type("Recorder", (base,), {name: recorder(name) for name in names})()]
        model = make_model(tf)
        model.fit(X, Y, 3, epochs=2, verbose=0, callbacks=given, validation_data=(X, Y))
        model.evaluate(X, Y, verbose=0, callbacks=given)
        model.predict(X, verbose=0, callbacks=given)
        return calls

    agree(program)
