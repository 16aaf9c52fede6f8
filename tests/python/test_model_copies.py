"""`pickle` and `copy` on layers, models and what trains them."""

import copy
import pickle

import numpy as np
import pytest
from model_zoo import ZOO, randomized, stack
from support import assert_close, floats, run_program

import tideflow as tf
from tideflow import keras
from tideflow.keras import layers

X, Y = floats(8, 5), floats(8, 2, seed=1)


def pickled(value):
    return pickle.loads(pickle.dumps(value))


either_way = pytest.mark.parametrize("twin_of", [copy.deepcopy, pickled])


def assert_train_alike(model, twin, x=X, y=Y):
    for each in (model, twin):
        each.fit(x, y, batch_size=3, epochs=2, verbose=0)
    assert twin.history.history == model.history.history
    assert_close(twin.get_weights(), model.get_weights(), 0)


@either_way
@pytest.mark.parametrize("name", ZOO)
def test_a_copy_trains_on_as_the_original_does(name, twin_of):
    model, x = ZOO[name](keras)
    y = tf.nest.map_structure(np.ones_like, randomized(model)(x))
    model.compile("adam", tf.nest.map_structure(lambda _: "mse", y))
    model.fit(x, y, verbose=0)
    twin = twin_of(model)
    assert [repr(layer) for layer in twin.layers] == [repr(layer) for layer in model.layers]
    for ours, theirs in zip(twin.weights, model.weights, strict=True):
        assert ours is not theirs
        assert ours.name == theirs.name
    assert_train_alike(model, twin, x, y)


class Tied(layers.Layer):
    def __init__(self, kernel, activation):
        super().__init__()
        self.kernel = kernel
        self.activation = keras.activations.get(activation)
        self.seeds = keras.random.SeedGenerator(3)

    def build(self, shape):
        self.bias = self.add_weight((5,), "ones", regularizer="l2", constraint="non_neg")
        self.inner = layers.Dense(5, tf.nn.tanh)

    def call(self, x):
        self.last = tf.matmul(x, self.kernel, transpose_b=True) + self.bias
        noise = keras.random.normal((5,), seed=self.seeds)
        return self.inner(self.activation(self.last) + noise)


class Misses(keras.metrics.Metric):
    def __init__(self, margin):
        super().__init__()
        self.margin = margin
        self.misses = self.add_weight(name="misses")

    def update_state(self, y_true, y_pred, sample_weight=None):
        self.misses.assign_add(
            tf.reduce_sum(tf.cast(abs(y_true - y_pred) > self.margin, "float32"))
        )

    def result(self):
        return self.misses


class Warmup(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, top):
        self.top = top

    def __call__(self, step):
        return self.top * tf.minimum(tf.cast(step, "float32") / 10, 1)


class Autoencoder(keras.Model):
    def __init__(self, *sizes):
        super().__init__()
        self.encoder = layers.Dense(sizes[0])
        self.encoder.build((None, 5))
        self.decoder = Tied(self.encoder.kernel, "relu")

    @tf.function
    def encode(self, x):
        return self.encoder(x)

    def call(self, x):
        return self.decoder(self.encoder(x))


@either_way
def test_subclasses_keep_their_attributes_and_what_they_share(twin_of):
    model = Autoencoder(3)
    optimizer = keras.optimizers.AdamW(Warmup(0.1), weight_decay=0.5)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    model.compile(optimizer, keras.losses.Huber(0.3), metrics=[Misses(0.5), "mae"])
    model.fit(X, X, verbose=0)
    model.encode(X)
    model.note = ["added later"]
    twin = twin_of(model)
    assert twin.note == model.note
    assert twin.decoder.kernel is twin.encoder.kernel is not model.encoder.kernel
    assert_train_alike(model, twin, X, X)
    twin.encoder.kernel.assign(tf.zeros((5, 3)))
    assert_close(twin.encode(X)[0], twin.encoder.bias)


@either_way
def test_what_is_copied_together_belongs_together(twin_of):
    both = layers.Dense(2)
    first, second = stack(keras, X, both)[0], stack(keras, X, both, layers.ReLU())[0]
    both.owner = [second]
    optimizer = keras.optimizers.Adam(0.1)
    optimizer.apply([tf.ones((5, 2)), tf.ones(2)], both.weights)
    twins = twin_of((optimizer, first, second))
    assert twins[1].layers[0] is twins[2].layers[0]
    assert twins[1].layers[0].owner[0] is twins[2]
    for each, model in ((optimizer, first), twins[:2]):
        each.apply([-tf.ones((5, 2)), tf.zeros(2)], model.layers[0].weights)
    assert_close(twins[2](X), second(X), 0)


@either_way
def test_frozen_parts_stay_frozen_and_can_thaw(twin_of):
    model, _ = stack(keras, floats(2, 3, 4), layers.LSTM(2), layers.Dense(2), layers.Dense(2))
    model.trainable = False
    model.layers[1].trainable = True
    twin = twin_of(twin_of(model))
    assert [layer.trainable for layer in twin.layers] == [False, True, False]
    assert [w.trainable for w in twin.weights] == [w.trainable for w in model.weights]
    twin.trainable = True
    assert len(twin.trainable_weights) == 7


@either_way
def test_vocabularies_states_and_totals_come_along(twin_of):
    text = layers.TextVectorization()
    text.adapt(["b a b"])
    assert twin_of(text).get_vocabulary() == ["", "[UNK]", "b", "a"]
    stateful, steps = layers.GRU(2, stateful=True), floats(2, 3, 4)
    stateful(steps)
    assert_close(twin_of(stateful)(steps), stateful(steps), 0)
    metric = keras.metrics.AUC()
    metric.update_state([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    assert_close(twin_of(metric).result(), 0.75)


@either_way
def test_a_layer_that_is_not_built_builds_later(twin_of):
    twin = twin_of(keras.Sequential([layers.Dense(2, kernel_initializer="ones")]))
    assert not twin.built
    assert_close(twin(tf.ones((1, 3))), [[3, 3]])


@either_way
def test_a_loaded_model(twin_of, tmp_path):
    model = Autoencoder(3)
    model.compile("adam", "mse")
    model.fit(X, X, verbose=0)
    model.save(tmp_path / "model.safetensors")
    loaded = keras.models.load_model(tmp_path / "model.safetensors")
    assert_train_alike(loaded, twin_of(loaded), X, X)


def test_a_shallow_copy_has_its_own_weights():
    model, _ = stack(keras, X, layers.Dense(2, bias_initializer="ones"))
    copy.copy(model).weights[1].assign([5, 5])
    assert_close(model.weights[1], [1, 1])


def test_another_process_needs_only_pickle():
    model, _ = stack(keras, X, layers.Dense(1, tf.nn.relu, kernel_initializer="ones"))
    source = f"import pickle, numpy; m = pickle.loads({pickle.dumps(model)!r})"
    assert run_program(f"{source}; print(m(numpy.ones((1, 5))).numpy())").stdout == "[[5.]]\n"
