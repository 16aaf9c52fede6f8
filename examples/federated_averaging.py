"""Ready-made federated averaging on Fashion-MNIST, with clients whose classes are skewed.

Under `mpirun` the workers share out the clients, and the results stay the same. With --run-dir it
resumes, and keeps the last round's models: `tideflow diff` compares a client's with the server's.
"""

import argparse
from pathlib import Path

import numpy as np
from common import add_fashion_folder, load_fashion, positive

import tideflow as tf

keras, layers, federated = tf.keras, tf.keras.layers, tf.federated


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_fashion_folder(parser)
    parser.add_argument("--clients", type=positive, default=10)
    parser.add_argument("--clients-per-round", type=positive, help="by default all")
    parser.add_argument("--rounds", type=positive, default=20)
    parser.add_argument("--alpha", type=float, default=0.5, help="a smaller one skews more")
    parser.add_argument("--proximal-strength", type=float, default=0.0, help="for FedProx")
    parser.add_argument("--run-dir", type=Path, help="for checkpoints and the clients' models")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    keras.utils.set_random_seed(1)
    with strategy.scope():
        hidden = [layers.Dense(units, "relu") for units in (256, 128)]
        model = keras.Sequential([layers.Flatten(), *hidden, layers.Dense(10, "softmax")])
        model.compile(
            keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"]
        )

    images, labels = load_fashion(arguments.data, "train")
    partition = federated.dirichlet_partition(labels, arguments.clients, arguments.alpha)
    trainer = federated.FederatedAveraging(
        model,
        federated.ClientData.from_partition((images, labels), partition),
        server_optimizer=keras.optimizers.SGD(1.0, momentum=0.5),
        clients_per_round=arguments.clients_per_round,
        batch_size=50,
        proximal_strength=arguments.proximal_strength,
    )
    manager = None
    if arguments.run_dir:
        manager = tf.train.CheckpointManager(
            tf.train.Checkpoint(trainer=trainer), arguments.run_dir, 1
        )
        manager.restore_or_initialize()

    while trainer.round < arguments.rounds:
        keeps_models = manager and trainer.round == arguments.rounds - 1
        result = trainer.next_round(arguments.run_dir / "models" if keeps_models else None)
        if manager:
            manager.save()
        worst = min(client.metrics["accuracy"] for client in result.clients.values())
        if strategy.is_chief:
            overall = result.metrics["accuracy"]
            print(f"round {result.round}: accuracy {overall:.4f}, at the worst client {worst:.4f}")

    test_images, test_labels = load_fashion(arguments.data, "t10k")
    accuracy = trainer.evaluate([(test_images, test_labels)]).metrics["accuracy"]
    chance = np.bincount(test_labels).max() / len(test_labels)
    if strategy.is_chief:
        print(f"test accuracy {accuracy:.4f}, for the commonest class {chance:.4f}")


if __name__ == "__main__":
    main()
