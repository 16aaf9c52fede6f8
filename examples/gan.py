"""Trains a GAN on Fashion-MNIST, by overriding `train_step`.

It is judged by the Fréchet distance between its images and held-out ones, in the features of a
small classifier. The baseline draws each pixel by itself from that pixel's values in training.
"""

import argparse
from pathlib import Path

import numpy as np
from common import add_fashion_folder, load_fashion, positive

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers

LATENT, BATCH = 64, 128


def convolutional_features() -> list[layers.Layer]:
    return [
        layers.Conv2D(32, 4, strides=2, padding="same", activation="leaky_relu"),
        layers.Conv2D(64, 4, strides=2, padding="same", activation="leaky_relu"),
        layers.Flatten(),
    ]


class GAN(keras.Model):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.generator = keras.Sequential(
            [
                layers.Dense((side // 4) ** 2 * 64, use_bias=False),
                layers.BatchNormalization(momentum=0.9),
                layers.ReLU(),
                layers.Reshape((side // 4, side // 4, 64)),
                layers.Conv2DTranspose(32, 4, strides=2, padding="same", activation="relu"),
                layers.Conv2DTranspose(1, 4, strides=2, padding="same", activation="sigmoid"),
            ]
        )
        self.critic = keras.Sequential([*convolutional_features(), layers.Dense(1)])
        self.optimizers = [keras.optimizers.Adam(5e-4, beta_1=0.5) for _ in range(2)]
        self.means = [keras.metrics.Mean(name=name) for name in ("generator", "critic")]

    def train_step(self, real: tf.Tensor) -> dict[str, tf.Tensor]:
        noise = tf.random.normal([tf.shape(real)[0], LATENT])
        with tf.GradientTape(persistent=True) as tape:
            of_fake, of_real = self.critic(self.generator(noise, training=True)), self.critic(real)
            losses = [
                tf.reduce_mean(tf.nn.softplus(-of_fake)),
                tf.reduce_mean(tf.nn.softplus(of_fake) + tf.nn.softplus(-of_real)),
            ]
        players = (self.generator, self.critic)
        for loss, player, optimizer, mean in zip(
            losses, players, self.optimizers, self.means, strict=True
        ):
            optimizer.minimize(loss, player.trainable_variables, tape)
            mean.update_state(loss)
        return {mean.name: mean.result() for mean in self.means}


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Between Gaussians fitted to two tables of features."""
    # Each covariance is r^T r.
    r_a, r_b = (tf.linalg.qr((x - x.mean(0)) / (len(x) - 1) ** 0.5)[1] for x in (a, b))
    overlap = tf.reduce_sum(tf.linalg.svd(tf.matmul(r_a, r_b, transpose_b=True), compute_uv=False))
    spread = tf.reduce_sum(r_a**2) + tf.reduce_sum(r_b**2) - 2 * overlap
    return float(np.sum((a.mean(0) - b.mean(0)) ** 2) + spread)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_fashion_folder(parser)
    parser.add_argument("--epochs", type=positive, default=4)
    parser.add_argument("--picture", type=Path, help="a PNG file for some of the images")
    arguments = parser.parse_args()

    keras.utils.set_random_seed(1)
    images, labels = load_fashion(arguments.data, "train")
    held_out, _ = load_fashion(arguments.data, "t10k")
    gan = GAN(side=images.shape[1])
    gan.compile()
    gan.fit(images, batch_size=BATCH, epochs=arguments.epochs)
    generated = gan.generator.predict(tf.random.normal([len(held_out), LATENT]), verbose=0)
    if arguments.picture:
        grid = np.vstack([np.hstack(row) for row in np.split(generated[:64], 8)])
        tf.io.write_file(str(arguments.picture), tf.io.encode_png(tf.cast(grid * 255, tf.uint8)))

    features = keras.Sequential([*convolutional_features(), layers.Dense(64, "relu")])
    classifier = keras.Sequential([features, layers.Dense(10, "softmax")])
    classifier.compile("adam", "sparse_categorical_crossentropy")
    classifier.fit(images, labels, BATCH, verbose=0)
    independent = np.random.default_rng(1).permuted(images[: len(held_out)], axis=0)
    real, ours, baseline = (
        features.predict(x, verbose=0) for x in (held_out, generated, independent)
    )
    print(
        f"Fréchet distance from held-out images {frechet_distance(ours, real):.1f}, "
        f"for independent pixels {frechet_distance(baseline, real):.1f}"
    )


if __name__ == "__main__":
    main()
