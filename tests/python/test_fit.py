"""`compile`, `fit`, `evaluate` and `predict`."""

import _thread
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tideflow as tf
from tideflow import keras
from tideflow.keras import layers

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(10, 3))
Y = X @ np.array([[1.0], [-2.0], [0.5]])


class Linear(keras.Model):
    """Starts as the sum of its inputs, and notes the shapes that it is traced for."""

    def __init__(self, dropout=0.0):
        super().__init__()
        self.dropout = layers.Dropout(dropout)
        self.dense = layers.Dense(1, kernel_initializer="ones")
        self.traces = []

    def call(self, x, training=None):
        self.traces.append(tuple(x.shape))
        return self.dense(self.dropout(x))


def linear(rate=0.1, dropout=0.0, **options):
    model = Linear(dropout)
    model.compile(keras.optimizers.SGD(rate), "mse", **options)
    return model


def batches(size=4):
    return [(X[i : i + size], Y[i : i + size]) for i in range(0, len(X), size)]


def descend(steps, rate=0.1):
    """The kernel after plain gradient descent on these batches."""
    kernel, bias = np.ones((3, 1)), 0.0
    for x, y in steps:
        slope = 2 * (x @ kernel + bias - y) / len(x)
        kernel, bias = kernel - rate * x.T @ slope, bias - rate * slope.sum()
    return kernel


def each_batch(action):
    return keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: action(batch))


class Batches(keras.utils.Sequence):
    def __init__(self):
        self.events = []

    def __len__(self):
        return 3

    def __getitem__(self, index):
        self.events.append(index)
        return batches()[index]

    def on_epoch_end(self):
        self.events.append("end")


class Table:
    def __array__(self, dtype=None, copy=None):
        return X


def dataset():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: {"x": X, "y": Y, "batch_size": 4},
        lambda: {"x": X, "y": Y[:, 0], "steps_per_epoch": 3},
        lambda: {"x": X.tolist(), "y": Y.tolist(), "batch_size": 4},
        lambda: {"x": tf.constant(X), "y": tf.constant(Y), "batch_size": 4},
        lambda: {"x": Table(), "y": Y, "batch_size": 4},
        lambda: {"x": dataset()},
        lambda: {"x": dataset().filter(lambda x, y: True)},
        lambda: {"x": dataset().repeat(), "steps_per_epoch": 3},
        lambda: {"x": dataset().filter(lambda x, y: True), "steps_per_epoch": 3},
        lambda: {"x": (batch for batch in batches() * 2), "steps_per_epoch": 3},
        lambda: {"x": Batches()},
    ],
)
@pytest.mark.parametrize("eagerly", [False, True])
def test_every_form_of_data_gives_the_same_steps(arguments, eagerly):
    model = linear(run_eagerly=eagerly)
    history = model.fit(**arguments(), epochs=2, shuffle=False, verbose=0)
    assert history.epoch == [0, 1]
    assert model.history is history
    np.testing.assert_allclose(model.get_weights()[0], descend(batches() * 2), rtol=1e-5)


@pytest.mark.parametrize("batch_size", [1, 2, 3, 4, 5, 32])
def test_the_epoch_loss_is_the_mean_over_examples(batch_size):
    model = Linear()
    model.compile(keras.optimizers.SGD(0.0), "mae")
    x, y = np.zeros((5, 1)), np.array([1, 1, 1, 1, 6])
    assert model.fit(x, y, batch_size, verbose=0).history == {"loss": [2.0]}
    assert model.evaluate(x, y, batch_size, verbose=0) == 2.0


@pytest.mark.parametrize(("tokens", "expected"), [([2, 4, 0, 0], 3.0), ([0, 0, 0, 0], 0.0)])
def test_masks_reach_losses_and_metrics(tokens, expected):
    model = keras.Sequential(
        [keras.Input((4,), dtype="int32"), layers.Embedding(5, 1, mask_zero=True)]
    )
    model.set_weights([np.array([[9.0], [1], [2], [3], [4]])])
    model.compile(loss="mae", metrics=["mae"])
    assert model.evaluate(np.array([tokens]), np.zeros((1, 4, 1)), verbose=0) == [expected] * 2


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_accuracy_on_one_column_is_binary(shape):
    model = linear(metrics=["accuracy"])
    scores, labels = np.array([[0.9], [0.2], [0.4], [0.6]]), np.reshape([1, 0, 1, 0], shape)
    results = model.evaluate(scores, labels, verbose=0, return_dict=True)
    assert results == pytest.approx({"accuracy": 0.5, "loss": (0.01 + 0.04 + 0.36 + 0.36) / 4})


def test_shuffling_shows_each_example_once_in_an_order_that_the_seed_decides():
    def orders():
        seen = []

        class Watcher(keras.Model):
            def train_step(self, data):
                np.testing.assert_array_equal(data[0], -data[1])
                seen.extend(data[0].numpy())
                return {}

        tf.random.set_seed(3)
        model = Watcher()
        model.compile(run_eagerly=True)
        for _ in range(2):
            model.fit(np.arange(20), -np.arange(20), batch_size=8, verbose=0)
        return seen[:20], seen[20:]

    first, second = orders()
    assert sorted(first) == sorted(second) == list(range(20))
    assert sorted(first) != first != second
    assert orders() == (first, second)


def test_a_sequence_is_shuffled_and_hears_of_each_epoch():
    data = Batches()
    tf.random.set_seed(0)
    linear().fit(data, epochs=6, verbose=0)
    epochs = [tuple(data.events[i : i + 4]) for i in range(0, 24, 4)]
    assert all(sorted(epoch[:3]) == [0, 1, 2] and epoch[3] == "end" for epoch in epochs)
    assert len(set(epochs)) > 1


def test_data_that_runs_out_ends_the_epoch_and_starts_again():
    model = linear()
    with pytest.warns(UserWarning, match="ran out of data after 1 of 2 steps"):
        model.fit(dataset(), steps_per_epoch=2, epochs=3, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], descend((batches() * 2)[:5]), rtol=1e-5)


def test_a_spent_generator_ends_training_or_validation():
    with pytest.warns(UserWarning, match="training ends after epoch 1"):
        assert linear().fit(iter(batches()), epochs=3, verbose=0).epoch == [0]
    with pytest.warns(UserWarning, match="no validation"):
        history = linear().fit(X, Y, epochs=2, validation_data=iter(batches()), verbose=0).history
    assert (len(history["loss"]), len(history["val_loss"])) == (2, 1)


def test_the_step_is_traced_once_and_again_after_a_change():
    model = linear()

    def traces_of_fit():
        model.traces.clear()
        model.fit(X, Y, batch_size=4, epochs=2, verbose=0)
        return set(model.traces)

    assert traces_of_fit() == {(None, 3)}
    assert traces_of_fit() == set()
    linear().fit(X, Y, verbose=0)
    assert traces_of_fit() == set()
    model.compile("adam", "mae")
    assert traces_of_fit() == {(None, 3)}
    model.dense.bias.trainable = False
    assert traces_of_fit() == {(None, 3)}


def test_predict_notices_other_layers():
    model = Linear()
    np.testing.assert_allclose(model.predict(X)[:, 0], X.sum(1), rtol=1e-5)
    model.dense = layers.Dense(2, kernel_initializer="zeros")
    np.testing.assert_array_equal(model.predict(X), np.zeros((10, 2)))


def test_a_call_without_training_leaves_dropout_off_and_warns():
    class Untold(Linear):
        def call(self, x):
            return super().call(x)

    model = Untold(dropout=0.9)
    model.compile(keras.optimizers.SGD(0.0), "mse")
    with pytest.warns(UserWarning, match="no parameter `training`"):
        loss = model.train_on_batch(X, Y)
    assert loss == pytest.approx(np.mean((X.sum(1, keepdims=True) - Y) ** 2), rel=1e-5)


@pytest.mark.parametrize("batch_size", [2**21, 2**22])
def test_nothing_keeps_a_large_array_that_was_lent(batch_size):
    class Keeping(keras.Model):
        def call(self, x):
            kept.assign(x)
            return x[:1]

    x, kept = np.ones(2**22, np.float32), tf.Variable(tf.zeros(batch_size))
    Keeping().predict(x, batch_size)
    x[:] = 2
    assert kept.numpy().max() == 1


def around(inner, **arguments):
    class Untold(keras.Model):
        def call(self, x):
            return self.inner(x, **arguments)

    model = Untold()
    model.inner = keras.Sequential([inner, layers.Flatten(), layers.Dense(1)])
    model.compile("sgd", "mse")
    return model


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.SpatialDropout1D(0.5, name="spatial"),
        lambda: layers.GaussianNoise(1.0, name="noisy"),
        lambda: layers.BatchNormalization(name="normed"),
        lambda: layers.LSTM(2, dropout=0.5, name="recurrent"),
    ],
)
def test_the_warning_names_the_layer_that_was_not_told(make):
    layer = make()
    with pytest.warns(UserWarning, match=f"cannot tell .*{layer.name}"):
        around(layer).train_on_batch(X[:, None], Y)


@pytest.mark.filterwarnings("error")
def test_no_warning_where_training_is_given_or_does_not_matter():
    for model in (around(layers.Dropout(0.5), training=True), around(layers.LSTM(2))):
        assert model.train_on_batch(X[:, None], Y) > 0


def test_predict_notices_layers_without_weights():
    inner = keras.Sequential([layers.Identity()])
    model, one = keras.Sequential([inner]), np.ones((1, 1))
    for scale in range(2, 6):
        inner.pop()  # The next layer may get its address.
        inner.add(layers.Rescaling(scale))
        assert model.predict(one) == scale
    inner.add(inner.layers[0])
    assert model.predict(one) == 25


@pytest.mark.parametrize("make", [layers.StringLookup, layers.TextVectorization])
def test_predict_notices_another_vocabulary(make):
    lookup, word = make(vocabulary=["a", "b"]), tf.constant(["b"])
    model = keras.Sequential([lookup])
    second = model.predict(word)
    lookup.adapt(["b", "b", "a"])
    assert model.predict(word) == second - 1
    lookup.set_vocabulary(["a", "c", "b"])
    assert model.predict(word) == second + 1


def test_a_callback_freezes_a_layer_from_the_next_batch_on():
    model = linear()
    freeze = each_batch(lambda batch: setattr(model.dense, "trainable", False))
    with pytest.warns(UserWarning, match="not have any trainable weights"):
        model.fit(X, Y, batch_size=4, shuffle=False, callbacks=[freeze], verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], descend(batches()[:1]), rtol=1e-5)


def test_code_that_needs_the_batch_size_gets_it():
    class Static(Linear):
        def call(self, x):
            return super().call(x + tf.zeros([int(x.shape[0]), 3]))

    model = Static()
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(X, Y, batch_size=4, shuffle=False, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], descend(batches()), rtol=1e-5)


def test_evaluating_in_a_callback_changes_nothing():
    def run(interferes):
        tf.random.set_seed(1)
        model = linear(dropout=0.5, metrics=["mae", keras.metrics.RootMeanSquaredError()])

        def look(*_):
            if interferes:
                model.evaluate(X[:3], 10 * Y[:3], verbose=0)
                model.test_on_batch(X, Y)
                tf.random.normal([2])

        hooks = keras.callbacks.LambdaCallback(on_epoch_begin=look, on_train_batch_end=look)
        history = model.fit(X, Y, 4, epochs=2, validation_split=0.2, callbacks=[hooks], verbose=0)
        state = {key: value.numpy().tolist() for key, value in model.state_dict().items()}
        return history.history, state

    assert run(interferes=True) == run(interferes=False)


def test_the_training_state_is_saved_but_is_no_weight():
    trained, restored = (linear(dropout=0.5, metrics=["mae"]) for _ in range(2))
    trained.fit(X, Y, 4, verbose=0)
    assert len(trained.weights) == 2
    assert trained.steps_trained == 3
    restored.load_state_dict(trained.state_dict())
    histories = [
        model.fit(X, Y, 4, initial_epoch=1, epochs=3, verbose=0).history
        for model in (trained, restored)
    ]
    assert histories[0] == histories[1]
    assert int(restored.optimizer.iterations) == 9


def test_restored_totals_do_not_reach_the_next_evaluation():
    trained, restored = two_outputs(), two_outputs()
    trained.fit(X, [Y, 9 * Y], verbose=0)
    restored.load_state_dict(trained.state_dict())
    assert restored.evaluate(X, [Y, Y], verbose=0) == trained.evaluate(X, [Y, Y], verbose=0)


def test_restored_totals_are_reset_before_a_metric_has_its_variables():
    trained, restored = (linear(metrics=[keras.metrics.R2Score(), "r2_score"]) for _ in range(2))
    trained.fit(X, 9 * Y, verbose=0)
    restored.load_state_dict(trained.state_dict())
    assert restored.evaluate(X, Y, verbose=0) == trained.evaluate(X, Y, verbose=0)


def failing_generator():
    yield batches()[0]
    raise KeyError("mine")


def fail(batch):
    raise KeyError("mine")


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: {"x": failing_generator()},
        lambda: {"x": iter(batches()), "callbacks": [each_batch(fail)]},
    ],
)
def test_an_exception_reaches_the_caller_and_the_model_goes_on(arguments):
    model = linear()
    with pytest.raises(KeyError, match="mine"):
        model.fit(**arguments(), verbose=0)
    model.fit(iter(batches()[1:]), verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], descend(batches()), rtol=1e-5)


def test_ctrl_c_stops_a_run_that_calls_no_python():
    model = linear()
    model.fit(dataset(), verbose=0)
    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):  # noqa: PT012

        def interrupt():
            while int(model.optimizer.iterations) < 10:
                pass
            _thread.interrupt_main()

        pool.submit(interrupt)
        model.fit(dataset().repeat(), steps_per_epoch=2**62, verbose=0)


def test_stop_training_ends_the_epoch_with_its_logs():
    model = linear()
    stop = each_batch(lambda batch: setattr(model, "stop_training", batch == 1))
    history = model.fit(X, Y, 4, epochs=5, validation_data=(X, Y), callbacks=[stop], verbose=0)
    assert int(model.optimizer.iterations) == 2
    assert [len(history.history[name]) for name in ("loss", "val_loss")] == [1, 1]


def test_steps_written_for_keras_2_report_their_loss():
    class Older(Linear):
        def test_step(self, data):
            x, y = data
            self.compiled_loss(y, self(x), regularization_losses=self.losses)
            self.compiled_metrics.update_state(y, self(x))
            return {metric.name: metric.result() for metric in self.metrics}

    model = Older()
    model.compile(loss="mse", metrics=["mae"])
    errors = X.sum(1, keepdims=True) - Y
    expected = [np.mean(errors**2), np.mean(np.abs(errors))]
    assert model.evaluate(X, Y, 4, verbose=0) == pytest.approx(expected)


def test_added_losses_can_be_read_after_fit():
    model = keras.Sequential([layers.Dense(1, kernel_regularizer="l2", activity_regularizer="l1")])
    model.compile("sgd", "mse")
    model.fit(X, Y, verbose=0)
    (penalty,) = model.losses
    assert float(penalty) == pytest.approx(0.01 * np.sum(model.get_weights()[0] ** 2))


def test_predict_takes_no_rows_and_many_threads(capsys):
    model = Linear()
    assert model.predict(X[:0]).shape == (0, 1)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda rows: model.predict(X[:rows], 4), range(1, 11)))
    for rows, result in enumerate(results, 1):
        np.testing.assert_allclose(result[:, 0], X[:rows].sum(1), rtol=1e-5)
    assert capsys.readouterr().out == ""


def test_a_float64_model_keeps_its_precision():
    inputs = keras.Input((1,), dtype="float64")
    outputs = layers.Dense(1, kernel_initializer="ones", dtype="float64")(inputs)
    model = keras.Model(inputs, outputs, dtype="float64")
    assert model.predict(np.array([[1 + 1e-12]])) == 1 + 1e-12


@pytest.mark.parametrize("looks", [False, True])
def test_a_model_whose_losses_and_metrics_refer_to_it_is_freed(looks):
    def train():
        model = Linear()

        def error(y_true, y_pred):
            return tf.abs(y_true - y_pred) * len(model.weights)

        optimizer, loss = keras.optimizers.SGD(), keras.losses.MeanSquaredError()
        optimizer.model = loss.model = model
        for objective in (error, loss):
            metrics = [error, keras.metrics.MeanMetricWrapper(error, name="wrapped")]
            model.compile(optimizer, objective, metrics=metrics)
            model.fit(X, Y, verbose=0, callbacks=[each_batch(lambda batch: model)])
        assert not looks or (model.metrics and model.submodules)
        return weakref.ref(model)

    alive = train()
    gc.collect()
    assert alive() is None


def two_outputs(**options):
    inputs = keras.Input((3,))
    model = keras.Model(inputs, [layers.Dense(1, name=name)(inputs) for name in "ab"])
    model.compile(**{"loss": "mse", **options})
    return model


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Linear().fit(X, Y), r"call `compile\(\)`"),
        (lambda: Linear().compile(loss="mse", target_tensors=1), "target_tensors"),
        (lambda: Linear().compile(loss="msee"), "msee"),
        (lambda: linear().fit(X, Y, workers=2), "workers"),
        (lambda: linear().fit(), "`x`"),
        (lambda: linear().fit(X), "no targets"),
        (lambda: linear().fit(object(), Y), "a Dataset, a PyDataset or a generator"),
        (lambda: linear().fit(X, Y[:9]), r"x is float32\[10, 3\], y is float32\[9, 1\]"),
        (lambda: linear().fit(X[:0], Y[:0]), "empty"),
        (lambda: linear().fit(X, Y, batch_size=0), "`batch_size` must be at least 1"),
        (lambda: linear().fit(X, Y, shuffle="batch"), "`shuffle`"),
        (lambda: linear().fit(X, Y, validation_split=0.99), "none of the 10 examples for training"),
        (lambda: linear().fit(X, Y, sample_weight=Y, class_weight={0: 2}), "`class_weight`"),
        (lambda: linear().fit(dataset(), Y), "`y` must be None"),
        (lambda: linear().fit(dataset(), sample_weight=Y), "`sample_weight` is only for arrays"),
        (lambda: linear().fit(dataset(), validation_split=0.5), "`validation_split` is only"),
        (lambda: linear().fit(dataset().repeat()), "`steps_per_epoch`"),
        (lambda: linear().fit(iter([(X, Y, Y, Y)])), r"\(x, y, sample_weight\)"),
        (lambda: tf.function(linear().predict)(X), "inside a compiled function"),
        (lambda: two_outputs(loss=None).fit(X, [Y, Y]), "no loss"),
        (lambda: two_outputs(loss={"c": "mse"}).fit(X, [Y, Y]), 'key "c".*"a", "b"'),
        (lambda: two_outputs(loss=["mse"] * 3).fit(X, [Y, Y]), "3 entries.*2 outputs"),
        (lambda: two_outputs(metrics=["mae"]).fit(X, [Y, Y]), "`metrics`.*2 outputs"),
        (lambda: two_outputs().fit(X, Y), "2 outputs need targets"),
        (lambda: two_outputs().fit(X, {"a": Y}), 'no targets for the output "b"'),
    ],
)
def test_errors_name_their_cause(call, words):
    with pytest.raises(tf.errors.OpError, match=words):
        call()


def test_a_network_inside_a_loss_or_a_metric_is_not_trained():
    judge = Linear()
    judge(X[:, :1])
    loss, metric = keras.losses.MeanSquaredError(), keras.metrics.MeanAbsoluteError()
    loss.judge = metric.judge = judge
    model = Linear()
    model.compile("sgd", loss, metrics=[metric])
    model.fit(X, Y, verbose=0)
    assert model.loss is loss
    assert [weight.shape for weight in model.weights] == [(3, 1), (1,)]
