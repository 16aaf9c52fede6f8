"""Callbacks and the progress display. The differential tests compare their decisions with Keras."""

import copy
import csv
import gc
import io
import pickle
import sys
import types
import weakref

import numpy as np
import pytest

import tideflow as tf
from tideflow import keras
from tideflow.keras import callbacks

X = np.linspace(-1, 1, 16, dtype="float32").reshape(8, 2)
Y = X.sum(axis=1, keepdims=True)


def make_model(optimizer="sgd", metrics=None):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    model.compile(optimizer, "mse", metrics=metrics)
    return model


def fit(*given, model=None, **options):
    options = {"epochs": 3, "batch_size": 4, "verbose": 0} | options
    return (model or make_model()).fit(X, Y, callbacks=list(given), **options)


class Scores(callbacks.Callback):
    def __init__(self, values, name="score"):
        self.values, self.name = values, name

    def on_epoch_end(self, epoch, logs):
        logs[self.name] = self.values[epoch]


def read_log(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("order", [1, -1])
def test_an_added_value_is_seen_in_any_order(order, tmp_path):
    stopper = callbacks.EarlyStopping("score", mode="max")
    given = [Scores(np.float32([1, 2, 0, 9])), stopper, callbacks.CSVLogger(tmp_path / "log.csv")]
    history = fit(*given[::order], epochs=4)
    assert history.history["score"] == [1, 2, 0]
    assert [float(row["score"]) for row in read_log(tmp_path / "log.csv")] == [1, 2, 0]
    assert (stopper.stopped_epoch, stopper.best, stopper.wait) == (2, 2, 1)


def test_a_callback_sees_its_model_params_and_the_history_so_far():
    seen = []

    class Watcher(callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            seen.append((self.model, self.params, len(self.model.history.history.get("loss", []))))

    model, watcher = make_model(), Watcher()
    assert watcher.model is None
    history = fit(watcher, model=model, epochs=2)
    params = {"verbose": 0, "epochs": 2, "steps": 2}
    assert seen == [(model, params, 0), (model, params, 1)]
    assert watcher.model is history.model is model
    assert (history.epoch, history.params) == ([0, 1], params)
    history.history["mine"] = [1]
    assert list(history.history) == ["loss", "mine"]


def test_a_stock_callback_can_be_subclassed():
    class Late(callbacks.EarlyStopping):
        def __init__(self, first):
            super().__init__("score", mode="min")
            self.first = first

        def on_epoch_end(self, epoch, logs=None):
            if epoch >= self.first:
                super().on_epoch_end(epoch, logs)

    assert fit(Scores(range(9)), Late(3), epochs=9).epoch == [0, 1, 2, 3, 4]


def test_a_loop_of_the_users_own():
    model, stopper = make_model(), callbacks.EarlyStopping("loss")
    plateau = callbacks.ReduceLROnPlateau("loss", factor=0.5, patience=1)
    hooks = callbacks.CallbackList([stopper], model=make_model())
    hooks = callbacks.CallbackList([stopper, plateau], add_history=True, model=model, epochs=2)
    gc.collect()
    hooks.on_train_begin()
    for epoch, loss in enumerate([1.0, 2.0]):
        hooks.on_train_batch_end(0, {"loss": tf.constant(loss)})
        hooks.on_epoch_end(epoch, logs := {"loss": loss})
    assert model.stop_training
    assert logs["learning_rate"] == pytest.approx(0.01)
    assert float(model.optimizer.learning_rate) == pytest.approx(0.005)
    assert hooks.callbacks[-1].history["loss"] == [1, 2]
    del hooks
    assert stopper.model is model


def test_an_exception_reaches_the_caller_and_the_log_is_whole(tmp_path, capsys):
    def fail(epoch, logs):
        if epoch == 1:
            raise KeyError("mine")

    logger = callbacks.CSVLogger(tmp_path / "log.csv")
    with pytest.raises(KeyError, match="mine"):
        fit(logger, callbacks.LambdaCallback(on_epoch_end=fail), verbose=1)
    assert [row["epoch"] for row in read_log(tmp_path / "log.csv")] == ["0"]
    assert capsys.readouterr().out.endswith("\n")


def test_an_error_inside_a_schedule_is_not_taken_for_its_signature():
    with pytest.raises(TypeError, match="has no len"):
        fit(callbacks.LearningRateScheduler(lambda epoch, rate: len(rate)))


@pytest.mark.parametrize("name", ["=cmd()", "+1", "-x", " @a", "\t=a"])
def test_a_name_in_the_log_is_never_a_formula(name, tmp_path):
    fit(callbacks.CSVLogger(tmp_path / "log.csv"), Scores([name], name), epochs=1)
    assert read_log(tmp_path / "log.csv")[0][f"'{name}"] == f"'{name}"


def test_columns_that_appear_later_are_kept(tmp_path):
    path, name = tmp_path / "log.csv", 'late, "odd"\nname'
    path.write_text("epoch,loss\n7,0.5")
    logger = callbacks.CSVLogger(path, append=True)
    fit(logger, Scores([1, 2], name), epochs=2, validation_data=(X, Y), validation_freq=2)
    rows = read_log(path)
    assert [(row["epoch"], row[name]) for row in rows] == [("7", "NA"), ("0", "1"), ("1", "2")]
    assert [row["val_loss"] == "NA" for row in rows] == [True, True, False]


@pytest.mark.parametrize("verbose", [True, 2])
def test_verbose_callbacks_say_what_they_do(verbose, capsys):
    stopper = callbacks.EarlyStopping("score", patience=2, verbose=verbose, mode="min")
    plateau = callbacks.ReduceLROnPlateau("score", patience=2, verbose=verbose, mode="min")
    fit(Scores([1, 2, 3]), stopper, plateau)
    assert capsys.readouterr().out.splitlines() == [
        "Epoch 3: ReduceLROnPlateau reducing learning rate to 0.001.",
        "Epoch 3: early stopping",
    ]


def test_a_prediction_that_ends_at_once_shows_nothing(capsys):
    model = make_model()
    model.predict(X)
    capsys.readouterr()
    model.predict(X)
    assert capsys.readouterr().out == ""


def test_terminate_on_nan(capsys):
    model = make_model(keras.optimizers.SGD(1e30))
    assert fit(callbacks.TerminateOnNaN(), model=model).epoch == [0]
    assert "Batch 1: Invalid loss" in capsys.readouterr().out
    with pytest.raises(RuntimeError, match="batch 0"):
        fit(callbacks.TerminateOnNaN(raise_error=True), model=model)


def test_a_metric_of_unknown_direction_is_lowered_with_a_warning():
    def miss(y_true, y_pred):
        return tf.reduce_mean(tf.abs(y_true - y_pred))

    with pytest.warns(UserWarning, match="miss.*lower"):
        history = fit(callbacks.EarlyStopping("miss"), model=make_model(metrics=[miss]))
    assert history.epoch == [0, 1, 2]


def test_the_collector_frees_a_model_with_its_callbacks_and_history():
    model = make_model()
    given = [
        callbacks.EarlyStopping("loss", restore_best_weights=True),
        callbacks.LearningRateScheduler(lambda epoch, rate, model=model: rate),
        Scores([1, 2, 3]),
    ]
    history = fit(*given, model=model)
    model.kept = [*given, callbacks.CallbackList(given, model=model)]
    assert len(model.weights) == 2
    gone = [weakref.ref(item) for item in (model, history, *given)]
    del model, history, given
    gc.collect()
    assert [item() for item in gone] == [None] * 5


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: callbacks.EarlyStopping(mode="up"), "`mode`"),
        (lambda: callbacks.EarlyStopping(patience=-1), "patience"),
        (lambda: callbacks.ReduceLROnPlateau(factor=1), "factor"),
        (lambda: callbacks.ReduceLROnPlateau(epsilon=1), "`epsilon`"),
        (lambda: callbacks.LambdaCallback(on_epoch_done=print), "`on_epoch_done`"),
        (lambda: callbacks.CSVLogger("log.csv", separator="ab"), "`separator`"),
        (lambda: fit(callbacks.EarlyStopping), "instance"),
        (lambda: fit(callbacks.LearningRateScheduler(lambda epoch: None)), "None"),
        (lambda: fit(verbose=3), "verbose"),
    ],
)
def test_bad_arguments_are_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_what_cannot_work_fails_before_training(tmp_path):
    schedule = keras.optimizers.schedules.CosineDecay(0.1, 5)
    model = make_model(keras.optimizers.SGD(schedule))
    with pytest.raises(RuntimeError, match="schedule"):
        fit(callbacks.ReduceLROnPlateau(), model=model)
    with pytest.raises(OSError, match=tmp_path.name):
        fit(callbacks.CSVLogger(tmp_path), model=model)
    assert model.optimizer.iterations == 0


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    pass


@pytest.mark.parametrize("stream", [io.StringIO, Terminal, Notebook])
@pytest.mark.parametrize("verbose", [0, 1, 2, "auto"])
def test_progress(stream, verbose, monkeypatch):
    monkeypatch.setitem(
        sys.modules, "ipykernel.iostream", types.SimpleNamespace(OutStream=Notebook)
    )
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr(sys, "stdout", out := stream())
    fit(Scores([5, 6]), epochs=2, validation_data=(X, Y), verbose=verbose)
    text = out.getvalue()
    if verbose == 0:
        assert text == ""
        return
    assert ("\r" in text) == (verbose != 2 and stream is not io.StringIO)
    assert text.replace("\r", "").replace("\n", "").isprintable()
    first, second = (line.split("\r") for line in text.removesuffix("\n").split("\n"))
    assert first[-1].startswith("Epoch 1/2  2/2")
    assert all(word in second[-1] for word in ("Epoch 2/2", " loss: ", "val_loss: ", "score: 6.0"))
    assert stream is not Terminal or all(len(drawn) < 40 for drawn in first[:-1])


def test_evaluate_shows_a_line_and_counts_data_of_unknown_length(capsys):
    data = tf.data.Dataset.from_tensor_slices((X, Y)).filter(lambda x, y: True).batch(3)
    make_model().evaluate(data)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("3/3 ")
    assert "loss: " in line


def test_progbar_averages_all_but_its_stateful_values(capsys):
    bar = keras.utils.Progbar(4, stateful_metrics=["rate"], unit_name="row")
    bar.add(3, [("loss", tf.constant([1.0, 3.0])), ("rate", 9)])
    bar.update(4, [("loss", 6), ("rate", 0.5)])
    keras.utils.Progbar(1, verbose=0).add(1)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("4/4 ")
    assert line.endswith("/row  loss: 3.0000  rate: 0.5000")


def test_a_whole_float_is_named_as_a_float():
    with pytest.raises(TypeError, match="`patience`: expected an integer, but got the float 3"):
        callbacks.EarlyStopping(patience=30 / 10)


def test_a_history_can_be_pickled_and_copied():
    history = fit(initial_epoch=1)
    for twin in (pickle.loads(pickle.dumps(history)), copy.deepcopy(history)):
        assert (twin.history, twin.epoch, twin.params) == (history.history, [1, 2], history.params)


def test_a_subclass_reads_the_monitored_value():
    class StopBelow(callbacks.EarlyStopping):
        def on_epoch_end(self, epoch, logs=None):
            self.model.stop_training = self.get_monitor_value(logs) < 2

    assert fit(Scores([3, 1, 0]), StopBelow("score")).epoch == [0, 1]
