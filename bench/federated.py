"""Federated averaging on Fashion-MNIST: its accuracy, and its memory with many clients.

    python bench/federated.py accuracy [--rounds 50]
    python bench/federated.py memory [--clients 1000]

`accuracy` has the settings of Flower's `niid_bench` baseline, which reports 88.4%.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

import tideflow as tf

keras, layers, federated = tf.keras, tf.keras.layers, tf.federated


def load(folder: Path, part: str) -> tuple[tf.Tensor, np.ndarray]:
    images = tf.io.read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    return images[..., None], tf.io.read_idx(folder / f"{part}-labels-idx1-ubyte.gz").numpy()


def trainer_for(stack: list, args: argparse.Namespace, clients: int, **options):
    model = keras.Sequential([layers.Rescaling(1 / 255), *stack, layers.Dense(10, "softmax")])
    optimizer = keras.optimizers.SGD(0.01, momentum=0.9, weight_decay=1e-5)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    images, labels = load(args.data, "train")
    partition = federated.dirichlet_partition(labels, clients, alpha=0.5, seed=args.seed)
    data = federated.ClientData.from_partition((images, labels), partition)
    return federated.FederatedAveraging(model, data, batch_size=64, **options)


def accuracy(args: argparse.Namespace) -> None:
    stack = [
        layers.Conv2D(6, 5, activation="relu"), layers.MaxPooling2D(),
        layers.Conv2D(16, 5, activation="relu"), layers.MaxPooling2D(), layers.Flatten(),
        layers.Dense(120, "relu"), layers.Dense(84, "relu"),
    ]
    trainer = trainer_for(stack, args, clients=10, local_epochs=10)
    test, start = [load(args.data, "t10k")], time.perf_counter()
    while trainer.round < args.rounds:
        trainer.next_round()
        score = trainer.evaluate(test).metrics["accuracy"]
        seconds = time.perf_counter() - start
        print(f"round {trainer.round}: {score:.4f} after {seconds:.0f} s", flush=True)


def memory(args: argparse.Namespace) -> None:
    stack = [layers.Flatten(), layers.Dense(256, "relu"), layers.Dense(128, "relu")]
    trainer = trainer_for(stack, args, args.clients)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    for _ in range(3):
        result = trainer.next_round()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    models = len(result.clients) * trainer.model.count_params() * 4
    print(f"{len(result.clients)} clients, whose models are {models / 2**20:.0f} MB together")
    print(f"peak memory {before / 1024:.0f} MB before the rounds, {peak / 1024:.0f} MB after")
    print(f"{(time.perf_counter() - start) / 3:.1f} s a round")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("figure", choices=["accuracy", "memory"])
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--clients", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    args = parser.parse_args()
    keras.utils.set_random_seed(args.seed)
    (accuracy if args.figure == "accuracy" else memory)(args)


if __name__ == "__main__":
    main()
