"""Federated averaging on Fashion-MNIST, written from `broadcast`, `map` and `mean`.

The network is 784-256-128-10. All clients use one model and one compiled step: each has its own
copy of the variables while it runs.
"""

import argparse
from typing import Any

import numpy as np
from common import add_fashion_folder, load_fashion, positive

import tideflow as tf

keras, layers, federated = tf.keras, tf.keras.layers, tf.federated

BATCH = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_fashion_folder(parser)
    parser.add_argument("--clients", type=positive, default=10)
    parser.add_argument("--rounds", type=positive, default=20)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(1)
    images, labels = load_fashion(arguments.data, "train")
    test_images, test_labels = load_fashion(arguments.data, "t10k")
    partition = federated.dirichlet_partition(labels, arguments.clients, alpha=0.5)
    hidden = [layers.Dense(units, "relu") for units in (256, 128)]
    model = keras.Sequential(
        [keras.Input(images.shape[1:]), layers.Flatten(), *hidden, layers.Dense(10)]
    )
    optimizer = keras.optimizers.SGD(0.1)
    cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def own_batches(client: int) -> tf.data.Dataset:
        rows = partition[client]
        examples = tf.data.Dataset.from_tensor_slices((images[rows], labels[rows]))
        return examples.shuffle(len(rows)).batch(BATCH)

    def step(total: tf.Tensor, batch: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = cross_entropy(batch[1], model(batch[0]))
        optimizer.minimize(loss, model.trainable_variables, tape)
        return total + loss

    def train(weights: list[tf.Tensor], batches: tf.data.Dataset) -> dict[str, Any]:
        model.set_weights(weights)
        total = federated.sequence_reduce(batches, 0.0, step)
        return {"weights": model.weights, "loss": total / len(batches)}

    data = federated.at_clients(own_batches, range(arguments.clients))
    sizes = federated.at_clients([len(rows) for rows in partition])
    weights = federated.at_server(model.weights)
    for finished in range(1, arguments.rounds + 1):
        means = federated.mean(federated.map(train, federated.broadcast(weights), data), sizes)
        weights = means["weights"]
        print(f"round {finished}: loss {means['loss'].value:.4f}")

    model.set_weights(weights.value)
    accuracy = np.mean(model.predict(test_images, verbose=0).argmax(-1) == test_labels)
    chance = np.bincount(test_labels).max() / len(test_labels)
    print(f"test accuracy {accuracy:.4f}, for the commonest class {chance:.4f}")


if __name__ == "__main__":
    main()
