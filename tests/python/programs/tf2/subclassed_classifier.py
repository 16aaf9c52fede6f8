"""A subclassed convolutional model with its own training loop and metrics."""

import numpy as np
import tensorflow as tf
from tensorflow.keras import Model
from tensorflow.keras.layers import Conv2D, Dense, Flatten, MaxPooling2D

rng = np.random.default_rng(3)
pixels = rng.integers(0, 256, (48, 8, 8), dtype=np.uint8)
labels = (pixels[:, :4].mean((1, 2)) > pixels[:, 4:].mean((1, 2))).astype(np.uint8)
images = (pixels / 255.0)[..., tf.newaxis].astype("float32")
train_ds = tf.data.Dataset.from_tensor_slices((images[:32], labels[:32])).batch(10)
test_ds = tf.data.Dataset.from_tensor_slices((images[32:], labels[32:])).batch(10)


class Classifier(Model):
    def __init__(self):
        super().__init__()
        self.conv = Conv2D(4, 3, activation="relu")
        self.pool = MaxPooling2D()
        self.flatten = Flatten()
        self.hidden = Dense(8, activation="relu")
        self.logits = Dense(2)

    def call(self, x):
        return self.logits(self.hidden(self.flatten(self.pool(self.conv(x)))))


model = Classifier()
model(images[:1])
model.set_weights([rng.normal(0, 0.3, w.shape) for w in model.get_weights()])

loss_object = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = tf.keras.optimizers.Adam(0.01)
train_loss = tf.keras.metrics.Mean(name="train_loss")
test_loss = tf.keras.metrics.Mean(name="test_loss")
test_accuracy = tf.keras.metrics.SparseCategoricalAccuracy(name="test_accuracy")


@tf.function
def train_step(images, labels):
    with tf.GradientTape() as tape:
        loss = loss_object(labels, model(images, training=True))
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
    train_loss(loss)


@tf.function
def evaluate(dataset):
    for images, labels in dataset:
        predictions = model(images, training=False)
        test_loss(loss_object(labels, predictions))
        test_accuracy(labels, predictions)


for epoch in range(3):
    for metric in (train_loss, test_loss, test_accuracy):
        metric.reset_state()
    for batch in train_ds:
        train_step(*batch)
    evaluate(test_ds)
    print(
        f"Epoch {epoch + 1}, loss {train_loss.result():.5f}, test loss {test_loss.result():.5f}, "
        f"accuracy {test_accuracy.result() * 100:.2f}"
    )
print(optimizer.iterations.numpy(), model.count_params())
