"""Branches and loops on tensors in a layer, a loss, a metric, a schedule and `train_step`."""

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

rng = np.random.default_rng(4)


class Halving(layers.Layer):
    """Halves its input until it is small."""

    @tf.function
    def call(self, x):
        while tf.reduce_max(tf.abs(x)) > 1.0:
            x = x / 2
        return x

    def compute_output_shape(self, input_shape):
        return input_shape


class Gate(layers.Layer):
    def build(self, input_shape):
        self.scale = self.add_weight(shape=(input_shape[-1],), initializer="ones")

    @tf.function
    def call(self, x, training=False):
        if training:
            x = x * 0.9
        if tf.reduce_mean(x) > 0:
            return x * self.scale
        return x - self.scale

    def compute_output_shape(self, input_shape):
        return input_shape


@tf.function
def capped_error(y_true, y_pred):
    error = tf.reduce_mean(tf.square(y_true - y_pred))
    if error > 1.0:
        error = tf.sqrt(error)
    return error


class LargeErrors(keras.metrics.Metric):
    def __init__(self):
        super().__init__(name="large_errors")
        self.count = self.add_weight(shape=(), initializer="zeros", name="count")

    @tf.function
    def update_state(self, y_true, y_pred, sample_weight=None):
        if tf.reduce_max(tf.abs(y_true - y_pred)) > 1.5:
            self.count.assign_add(1.0)

    def result(self):
        return self.count


class WarmUp(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        step = tf.cast(step, tf.float32)
        return tf.cond(step < 3, lambda: 0.02 * (step + 1), lambda: 0.1 * tf.math.rsqrt(step))


class Cautious(keras.Model):
    def __init__(self):
        super().__init__()
        self.body = keras.Sequential([layers.Dense(4), Halving(), Gate(), layers.Dense(1)])
        self.loss_tracker = keras.metrics.Mean(name="loss")
        self.large_errors = LargeErrors()

    def call(self, x, training=False):
        return self.body(x, training=training)

    @tf.function
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            predictions = self(x, training=True)
            loss = capped_error(y, predictions)
        gradients = tape.gradient(loss, self.trainable_variables)
        norm = tf.linalg.global_norm(gradients)
        if norm > 1.0:
            gradients = [gradient / norm for gradient in gradients]
        self.optimizer.apply_gradients(zip(gradients, self.trainable_variables, strict=True))
        self.loss_tracker.update_state(loss)
        self.large_errors.update_state(y, predictions)
        return {"loss": self.loss_tracker.result(), "large": self.large_errors.result()}

    @property
    def metrics(self):
        return [self.loss_tracker, self.large_errors]


x = rng.normal(size=(40, 3)).astype("float32")
y = x @ np.array([[1.0], [-0.5], [0.25]], "float32")
model = Cautious()
model(x[:2])
for variable in model.trainable_variables:
    variable.assign(rng.normal(0, 0.8, variable.shape))
model.compile(optimizer=keras.optimizers.SGD(WarmUp()))
history = model.fit(x, y, batch_size=8, epochs=3, shuffle=False, verbose=0).history
print(np.array(history["loss"]), history["large"])
print(model.predict(x[:4], verbose=0))
