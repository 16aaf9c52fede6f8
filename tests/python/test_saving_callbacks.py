"""`TensorBoard`, `ModelCheckpoint`, and `BackupAndRestore` within one process."""

import numpy as np
import pytest
from logs import loaded, numbers, points, steps, tags
from support import floats

import tideflow as tf
from tideflow import keras
from tideflow.keras import callbacks, layers

X, Y = floats(100, 3), floats(100, 1, seed=1)


class Watched(layers.Layer):
    def call(self, x):
        tf.summary.scalar("first", x[0, 0])
        return x


def compiled(*stack):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([*stack, layers.Dropout(0.2), layers.Dense(1)], name="net")
    model.compile(keras.optimizers.Adam(0.05), "mse", metrics=["mae"])
    return model


def fit(model, *watchers, data=(X, Y), **options):
    options = {"epochs": 2, "batch_size": 10, "verbose": 0} | options
    return model.fit(*data, callbacks=list(watchers), **options).history


def bits(model):
    return {key: value.numpy().tobytes() for key, value in model.state_dict().items()}


def test_a_scalar_inside_a_layer_is_logged_at_each_step(tmp_path):
    board, held_out = callbacks.TensorBoard(tmp_path), (X[:4], Y[:4])
    model = compiled(Watched(name="probe"))
    history = fit(model, board, batch_size=2, shuffle=False, validation_data=held_out)

    train, validation = tmp_path / "train", tmp_path / "validation"
    assert numbers(train, "net/probe/first") == list(enumerate([*X[::2, 0]] * 2))
    mean = pytest.approx(X[[0, 2], 0].mean())
    assert numbers(validation, "net/probe/first") == [(50, mean), (100, mean)]
    for folder, key in ((train, "mae"), (validation, "val_mae")):
        np.testing.assert_allclose(numbers(folder, "epoch_mae"), [*enumerate(history[key])], 1e-6)
    assert steps(validation, "evaluation_loss_vs_iterations") == [50, 100]
    assert numbers(train, "epoch_learning_rate")[0] == (0, pytest.approx(0.05))
    assert any(node.op == "matmul" for node in loaded(train).Graph().node)


def test_the_board_changes_no_bit_and_can_log_less_often(tmp_path):
    plain, watched = compiled(layers.Identity()), compiled(Watched(name="probe"))
    options = {"histogram_freq": 1, "write_images": True, "write_steps_per_second": True}
    keras.utils.set_random_seed(1)
    fit(plain)
    keras.utils.set_random_seed(1)
    fit(watched, callbacks.TensorBoard(tmp_path, update_freq=8, **options))
    assert bits(watched) == bits(plain)
    for tag in ("net/probe/first", "batch_loss", "batch_steps_per_second"):
        assert steps(tmp_path / "train", tag) == [0, 8, 16]
    assert points(tmp_path / "train", "net/dense/kernel/histogram")[1][1][:, 2].sum() == 3
    assert {"net/dense/bias/image", "epoch_steps_per_second"} <= set(tags(tmp_path / "train"))


class Interruption(callbacks.Callback):
    def __init__(self, step):
        super().__init__()
        self.step = step

    def on_train_batch_begin(self, batch, logs=None):
        if self.model.steps_trained == self.step:
            raise KeyboardInterrupt


def test_an_exception_flushes_the_board_and_takes_its_writer_away(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(compiled(Watched(name="probe")), callbacks.TensorBoard(tmp_path), Interruption(3))
    assert steps(tmp_path / "train", "net/probe/first") == [0, 1, 2]
    assert not tf.summary.should_record_summaries()


def test_other_callbacks_keep_their_writer(tmp_path):
    def log(batch, logs):
        tf.summary.scalar("mine", 1, batch)

    mine = callbacks.LambdaCallback(on_train_batch_begin=log, on_train_batch_end=log)
    boards = [callbacks.TensorBoard(tmp_path / name, update_freq=100) for name in "ab"]
    with tf.summary.create_file_writer(tmp_path / "own").as_default():
        fit(compiled(), boards[0], mine, boards[1], epochs=1)
        tf.summary.scalar("mine", 1, 10)
    assert steps(tmp_path / "own", "mine") == list(range(11))


def test_later_runs_keep_the_validations_of_earlier_ones(tmp_path):
    model = compiled()
    for epoch in (0, 1):
        options = {"initial_epoch": epoch, "epochs": epoch + 1, "validation_data": (X, Y)}
        fit(model, callbacks.TensorBoard(tmp_path), **options)
    compiled().evaluate(X, Y, verbose=0, callbacks=[callbacks.TensorBoard(tmp_path)])
    assert steps(tmp_path / "validation", "evaluation_loss_vs_iterations") == [10, 20, 0]


def test_a_backup_leaves_the_models_name_alone(tmp_path):
    model = keras.Sequential([layers.Dense(1)])
    model.compile("sgd", "mse")
    fit(model, callbacks.BackupAndRestore(tmp_path))
    assert model.name == "sequential"


def test_checkpoints_are_named_by_a_template(tmp_path):
    saver = callbacks.ModelCheckpoint(tmp_path / "{epoch:02d}-{loss:.2f}.safetensors")
    model = compiled()
    history = fit(model, saver)
    names = [f"{i + 1:02d}-{loss:.2f}.safetensors" for i, loss in enumerate(history["loss"])]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    again = keras.models.load_model(tmp_path / names[-1])
    np.testing.assert_array_equal(again.predict(X), model.predict(X))


def test_only_the_best_is_kept_over_several_fits(tmp_path):
    scores, seen = iter([3, 1, 2, 4]), []

    def score(epoch, logs):
        logs["score"] = next(scores)
        seen.append(model.get_weights()[0])

    model, path = compiled(), tmp_path / "best.safetensors"
    saver = callbacks.ModelCheckpoint(path, "score", 0, True, True, mode="min")
    for _ in range(2):
        fit(model, saver, callbacks.LambdaCallback(on_epoch_end=score))
    model.load_weights(path)
    np.testing.assert_array_equal(model.get_weights()[0], seen[1])


def test_checkpoints_every_few_batches(tmp_path):
    pattern = tmp_path / "{epoch}-{batch}"
    fit(compiled(), callbacks.ModelCheckpoint(pattern, save_weights_only=True, save_freq=8))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1-8", "2-6"]


def test_bad_names_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"val_loss.*may name: epoch, loss, mae"):
        fit(compiled(), callbacks.ModelCheckpoint(tmp_path / "{val_loss}"))


def shuffled():
    return tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(30).batch(10)


def generated():
    while True:
        yield from zip(X.reshape(10, 10, 3), Y.reshape(10, 10, 1), strict=True)


class Reordering(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.random, self.rows = np.random.default_rng(0), np.arange(100)

    def __len__(self):
        return 10

    def __getitem__(self, index):
        return X[self.rows[index::10]], Y[self.rows[index::10]]

    def on_epoch_end(self):
        self.random.shuffle(self.rows)


SOURCES = {
    "sequence": lambda: {"data": [Reordering()], "batch_size": None},
    "shuffled validation": lambda: {"validation_data": shuffled(), "validation_steps": 2},
    "generated validation": lambda: {"validation_data": generated(), "validation_steps": 3},
    "arrays": dict,
    "arrays in short epochs": lambda: {"steps_per_epoch": 5, "epochs": 6},
    "dataset": lambda: {"data": [shuffled().prefetch(2)], "batch_size": None},
    "unknown length": lambda: {"data": [shuffled().filter(lambda *_: True)], "batch_size": None},
    "endless": lambda: {"data": [shuffled().repeat()], "batch_size": None, "steps_per_epoch": 7},
    "generator": lambda: {"data": [generated()], "batch_size": None, "steps_per_epoch": 7},
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("cut", [3, 10, 11, 14, 19])
def test_a_backup_resumes_anywhere(source, cut, tmp_path):
    def launch(*others):
        model = compiled(layers.Dense(4), layers.BatchNormalization())
        halving = callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
        options = {"epochs": 3} | SOURCES[source]()
        return model, fit(model, halving, *others, **options)

    whole, history = launch()
    with pytest.raises(KeyboardInterrupt):
        launch(callbacks.BackupAndRestore(tmp_path, save_freq=2), Interruption(cut))
    resumed, rest = launch(callbacks.BackupAndRestore(tmp_path, save_freq=2))
    assert bits(resumed) == bits(whole)
    assert rest == {name: values[-len(rest["mae"]) :] for name, values in history.items()}
    assert list(tmp_path.iterdir()) == []


def test_an_epoch_that_was_saved_after_its_last_batch_keeps_its_logs(tmp_path):
    def fail(*_):
        raise KeyboardInterrupt

    def launch(*others):
        return fit(compiled(), *others, **SOURCES["unknown length"]())

    with pytest.raises(KeyboardInterrupt):
        launch(callbacks.BackupAndRestore(tmp_path, 5), callbacks.LambdaCallback(on_epoch_end=fail))
    assert (
        launch(callbacks.BackupAndRestore(tmp_path, 5), callbacks.EarlyStopping("loss", patience=9))
        == launch()
    )


def test_each_fit_of_a_program_takes_its_own_backup(tmp_path):
    def launch(*others):
        model = compiled()
        for epochs in (1, 2):
            fit(model, callbacks.BackupAndRestore(tmp_path, 2), *others, epochs=epochs)
        return bits(model)

    whole = launch()
    with pytest.raises(KeyboardInterrupt):
        launch(Interruption(25))
    assert launch(Interruption(20)) == whole


def test_a_resumed_fit_shows_one_curve(tmp_path):
    def launch(*others):
        backup = callbacks.BackupAndRestore(tmp_path / "backup", save_freq=4)
        fit(compiled(Watched(name="probe")), backup, callbacks.TensorBoard(tmp_path), *others)

    with pytest.raises(KeyboardInterrupt):
        launch(Interruption(15))
    launch()
    assert steps(tmp_path / "train", "net/probe/first") == list(range(20))
    assert steps(tmp_path / "train", "epoch_loss") == [0, 1]


def test_a_backup_of_another_run_is_refused(tmp_path):
    fit(compiled(), callbacks.BackupAndRestore(tmp_path, delete_checkpoint=False))
    with pytest.raises(ValueError, match=r"backup-0\.safetensors.*10 steps.*5"):
        fit(compiled(), callbacks.BackupAndRestore(tmp_path), batch_size=20)
    assert (tmp_path / "backup-0.safetensors").exists()
