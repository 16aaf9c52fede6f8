"""Programs that must give the same numbers under every strategy.

Each takes a strategy, and returns numbers and arrays. As a script it runs them all as one of
several workers, and saves the results: `mpirun -n 3 python replica_programs.py FOLDER`.
"""

import functools
import pickle
import sys
from pathlib import Path

import numpy as np
from support import floats

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers

# Batches of 11, 11, 11 and 2 divide among no count of replicas, and leave some of them empty.
EXAMPLES, BATCH, EPOCHS = 35, 11, 5
X, TARGETS = floats(EXAMPLES, 6), floats(EXAMPLES, 3, seed=1)
LABELS = TARGETS.argmax(1)
TOKENS = np.random.default_rng(0).integers(1, 9, (EXAMPLES, 5)) * (X[:, :5] > -0.5)


def noisy_network(outputs=3):
    return keras.Sequential(
        [
            layers.Dense(7, kernel_regularizer="l2", activity_regularizer="l1"),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.Dropout(0.3),
            layers.GaussianNoise(0.1),
            layers.Dense(outputs),
        ]
    )


def trained(strategy, make, loss, x=X, y=TARGETS, weights=None, **compiled):
    """Twenty steps of `fit`, and then `evaluate` and `predict`."""
    tf.random.set_seed(1)
    with strategy.scope():
        model = make()
        model.compile(keras.optimizers.SGD(0.02, momentum=0.9), loss, **compiled)
    history = model.fit(
        x, y, BATCH, EPOCHS, verbose=0, sample_weight=weights, validation_data=(x[:9], y[:9])
    )
    figures = model.evaluate(x, y, BATCH, verbose=0)
    predictions = model.predict(x, BATCH, verbose=0)
    return [*history.history.values(), figures, predictions, *model.get_weights()]


def classifier(strategy, run_eagerly=False):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    weights = np.abs(X[:, 0])
    compiled = {"weighted_metrics": ["accuracy"], "run_eagerly": run_eagerly}
    return trained(strategy, noisy_network, loss, X, LABELS, weights, **compiled)


def images(strategy):
    def make():
        return keras.Sequential(
            [
                keras.Input((6, 6, 1)),
                layers.RandomFlip(),
                layers.Conv2D(3, 3, padding="same"),
                layers.BatchNormalization(),
                layers.MaxPooling2D(),
                layers.SpatialDropout2D(0.2),
                layers.Flatten(),
                layers.Dense(1, "sigmoid"),
            ]
        )

    metrics = ["AUC", "precision"]
    x = floats(EXAMPLES, 6, 6, 1)
    return trained(strategy, make, "binary_crossentropy", x, LABELS % 2, metrics=metrics)


def masked_sequences(strategy):
    def make():
        return keras.Sequential(
            [
                layers.Embedding(9, 4, mask_zero=True),
                layers.LSTM(5, return_sequences=True, dropout=0.2, recurrent_dropout=0.2),
                layers.Dropout(0.1),
                layers.Dense(9, "softmax"),
            ]
        )

    loss = "sparse_categorical_crossentropy"
    return trained(strategy, make, loss, TOKENS, TOKENS[::-1], metrics=["accuracy"])


class LargestError(keras.metrics.Metric):
    def __init__(self):
        super().__init__(name="largest")
        self.largest = self.add_weight(name="largest")

    def update_state(self, y_true, y_pred, sample_weight=None):
        self.largest.assign(tf.maximum(self.largest, tf.reduce_max(tf.abs(y_true - y_pred))))

    def result(self):
        return self.largest


def scalar_losses(strategy):
    def by_whole_batch(y_true, y_pred):
        return tf.reduce_sum((y_true - y_pred) ** 2) / BATCH

    def spread(y_true, y_pred):
        return tf.math.reduce_std(y_true - y_pred)

    metrics = [spread, LargestError()]
    return trained(strategy, noisy_network, by_whole_batch, metrics=metrics)


def loss_that_needs_its_size(strategy):
    def loss(y_true, y_pred):
        return tf.reduce_sum((y_true - y_pred) ** 2) / y_true.shape[0]

    return trained(strategy, noisy_network, loss)


class Wrapped(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = noisy_network()

    def call(self, x, training=None):
        return self.inner(x, training=training)


class OwnLoss(Wrapped):
    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return tf.sqrt(tf.reduce_mean((y - y_pred) ** 2)) + sum(self.losses)


class LossInLayer(Wrapped):
    def call(self, x, training=None):
        y = self.inner(x, training=training)
        self.add_loss(keras.losses.MeanSquaredError()(x[:, :3], y))
        self.add_loss(0.01 * tf.reduce_sum(y**2, -1))
        return y


class OwnStep(Wrapped):
    def __init__(self):
        super().__init__()
        self.tracker = keras.metrics.Mean(name="tracked")

    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compute_loss(y=y, y_pred=y_pred)
        self.optimizer.minimize(loss, self.trainable_variables, tape)
        self.tracker.update_state(loss, tf.shape(x)[0])
        return {"so_far": self.tracker.result(), "last": loss, "size": tf.reduce_mean(y_pred**2)}


class StepWithLossObject(Wrapped):
    def __init__(self):
        super().__init__()
        self.noise = tf.random.Generator.from_seed(1)
        self.shared_mask = layers.Dropout(0.2, noise_shape=(1, 6))
        self.figures = [keras.metrics.Precision(name="precision"), keras.metrics.Mean(name="size")]
        self.total = keras.metrics.Sum(name="total")

    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            x = self.shared_mask(x, training=True) + self.noise.normal(tf.shape(x))
            y_pred = self(x, training=True)
            loss = keras.losses.Huber()(y, y_pred) + sum(self.losses)
            loss += tf.nn.scale_regularization_loss(self.losses)
        self.optimizer.minimize(loss, self.trainable_variables, tape)
        self.figures[0].update_state(y > 0, tf.sigmoid(y_pred))
        self.figures[1].update_state(tf.reduce_mean(y_pred**2))
        self.total.update_state(loss)
        return {metric.name: metric.result() for metric in (*self.figures, self.total)}


class AddsToItsCall(keras.losses.MeanSquaredError):
    def __call__(self, y_true, y_pred, sample_weight=None):
        return super().__call__(y_true, y_pred) + tf.reduce_mean(tf.abs(y_pred))


def accumulating_by_hand(strategy, **options):
    with strategy.scope():
        weight, optimizer = tf.Variable(tf.zeros(6)), keras.optimizers.SGD(0.1)
        gradient = tf.Variable(tf.zeros(6), trainable=False, **options)
        rows = tf.Variable(0, aggregation=tf.VariableAggregation.SUM)

    def accumulate(x):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss((x - weight) ** 2)
        gradient.assign_add(tape.gradient(loss, weight))
        rows.assign(rows + len(x))

    def descend():
        optimizer.apply_gradients([(gradient.value(), weight)])
        gradient.assign(tf.zeros(6))
        rows.assign(0)

    seen = []
    for _ in range(2):
        for x in strategy.distribute_dataset(tf.data.Dataset.from_tensor_slices(X).batch(BATCH)):
            strategy.run(accumulate, (x,))
        seen.append(rows.value())
        strategy.run(tf.function(descend))
    return [weight.value(), seen, rows.value()]


def own_loop(strategy, compiled="outside"):
    tf.random.set_seed(1)
    with strategy.scope():
        model, optimizer = noisy_network(), keras.optimizers.Adam(0.01, epsilon=1e-3)
        accuracy = keras.metrics.SparseCategoricalAccuracy()
        steps = tf.Variable(0)

    def step(x, labels):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.nn.compute_average_loss(losses)
            loss += tf.nn.scale_regularization_loss(tf.nn.l2_loss(model.layers[0].kernel) / 100)
        optimizer.minimize(loss, model.trainable_variables, tape)
        accuracy.update_state(labels, logits)
        steps.assign_add(1)
        return loss

    inner = tf.function(step) if compiled == "inside" else step

    def epoch(batches):
        total = 0.0
        for batch in batches:
            total += strategy.reduce("SUM", strategy.run(inner, batch), axis=None)
        return total

    batches = tf.data.Dataset.from_tensor_slices((X, LABELS)).shuffle(EXAMPLES).batch(BATCH)
    batches = strategy.experimental_distribute_dataset(batches)
    if compiled == "outside":
        epoch = tf.function(epoch)
    losses = [epoch(batches) for _ in range(EPOCHS)]
    return [losses, accuracy.result(), steps.value(), *model.get_weights()]


def federated(strategy, threads=None):
    tf.random.set_seed(1)
    with strategy.scope():
        model = noisy_network()
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(keras.optimizers.SGD(0.05, momentum=0.5), loss, metrics=["accuracy"])
    partition = tf.federated.dirichlet_partition(LABELS, 7, alpha=1.0)
    trainer = tf.federated.FederatedAveraging(
        model,
        tf.federated.ClientData.from_partition((X, LABELS), partition),
        server_optimizer=keras.optimizers.Adam(0.01),
        clients_per_round=5,
        local_epochs=2,
        batch_size=3,
        proximal_strength=0.1,
        threads=threads,
    )
    rounds = [trainer.next_round() for _ in range(3)] + [trainer.evaluate([(X, LABELS)] * 2)]
    clients = [c.metrics["loss"] for result in rounds for c in result.clients.values()]
    return [[result.metrics["loss"] for result in rounds], clients, *model.get_weights()]


PROGRAMS = {
    "classifier": classifier,
    "eager classifier": functools.partial(classifier, run_eagerly=True),
    "images": images,
    "masked sequences": masked_sequences,
    "scalar losses": scalar_losses,
    "a loss that needs its size": loss_that_needs_its_size,
    "own compute_loss": lambda strategy: trained(strategy, OwnLoss, None),
    "a loss in a layer": lambda strategy: trained(strategy, LossInLayer, "mae"),
    "own train_step": lambda strategy: trained(strategy, OwnStep, "mse"),
    "a step with a Loss": lambda strategy: trained(strategy, StepWithLossObject, "mse"),
    "own __call__": lambda strategy: trained(strategy, noisy_network, AddsToItsCall()),
    "accumulating by hand": accumulating_by_hand,
    "accumulating parts of a sum": functools.partial(
        accumulating_by_hand, aggregation="sum", synchronization="on_read"
    ),
    "own loop": own_loop,
    "own loop of compiled steps": functools.partial(own_loop, compiled="inside"),
    "own eager loop": functools.partial(own_loop, compiled=None),
}


def results_of(program, strategy):
    return [np.asarray(result) for result in program(strategy)]


@functools.cache
def on_one_replica(name):
    return results_of(PROGRAMS[name], tf.distribute.get_strategy())


if __name__ == "__main__":
    workers = tf.distribute.MultiWorkerMirroredStrategy()
    everything = {**PROGRAMS, "federated": federated}
    results = {name: results_of(program, workers) for name, program in everything.items()}
    (Path(sys.argv[1]) / f"{workers.worker_index}.pickle").write_bytes(pickle.dumps(results))
