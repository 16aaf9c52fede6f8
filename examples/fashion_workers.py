"""Trains a small CNN on Fashion-MNIST, on as many workers as it is started with.

    mpirun -n 2 python examples/fashion_workers.py

It also runs alone, and gives the same losses. If it is stopped or a worker dies, run it again, on
any number of workers: it goes on from its last backup.
"""

import argparse
from pathlib import Path

from common import add_fashion_folder, load_fashion, positive

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers


def make_model() -> keras.Model:
    return keras.Sequential(
        [
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(64, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(128, use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Dropout(0.3),
            layers.Dense(10, "softmax"),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    add_fashion_folder(parser)
    parser.add_argument("--run-dir", type=Path, default="runs/fashion_workers")
    parser.add_argument("--epochs", type=positive, default=3)
    parser.add_argument("--batch-size", type=positive, default=128, help="of all workers together")
    arguments = parser.parse_args()

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    keras.utils.set_random_seed(1)
    with strategy.scope():
        model = make_model()
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])

    callbacks = [
        keras.callbacks.BackupAndRestore(arguments.run_dir / "backup", save_freq=100),
        keras.callbacks.TensorBoard(arguments.run_dir),
    ]
    images, labels = load_fashion(arguments.data, "train")
    model.fit(images, labels, arguments.batch_size, arguments.epochs, callbacks=callbacks)
    _, accuracy = model.evaluate(*load_fashion(arguments.data, "t10k"), batch_size=500, verbose=0)
    if strategy.is_chief:
        print(f"test accuracy {accuracy:.4f} on {strategy.num_workers} workers")


if __name__ == "__main__":
    main()
