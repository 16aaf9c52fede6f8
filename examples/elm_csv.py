"""Trains an extreme learning machine to tell two classes apart, from any CSV of numbers."""

import argparse
import sys
from pathlib import Path

import numpy as np
from common import positive

import tideflow as tf


def fitted(features: np.ndarray, labels: np.ndarray, units: int, l2: float) -> tf.keras.Layer:
    machine = tf.estimators.ExtremeLearningMachine(units, num_classes=2, l2=l2, seed=0)
    machine.fit(features, labels)
    return machine


def accuracy(machine: tf.keras.Layer, features: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(machine.predict(features).numpy() == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV file with a header")
    parser.add_argument("--label", required=True, help="the column that holds the two classes")
    parser.add_argument("--units", type=positive, default=300, help="the hidden layer's width")
    arguments = parser.parse_args()

    try:
        features, labels = map(np.asarray, tf.data.read_csv(arguments.table, label=arguments.label))
    except (ValueError, tf.errors.OpError) as error:
        sys.exit(str(error))
    classes, labels = np.unique(labels, return_inverse=True)
    if len(classes) != 2 or len(labels) < 20:
        sys.exit(
            f"It needs two classes and 20 rows or more, but {arguments.label!r} has "
            f"{len(classes)} different values in {len(labels)} rows."
        )

    fifth = len(labels) // 5
    order = np.random.default_rng(0).permutation(len(labels))
    test, validation, train = np.split(order, [fifth, 2 * fifth])

    def validated(l2: float) -> float:
        machine = fitted(features[train], labels[train], arguments.units, l2)
        return accuracy(machine, features[validation], labels[validation])

    l2 = max((100, 10, 1, 0.1, 0.01, 0.001), key=validated)
    seen = order[fifth:]
    machine = fitted(features[seen], labels[seen], arguments.units, l2)
    baseline = np.mean(labels[test] == np.bincount(labels[seen]).argmax())
    print(
        f"held-out accuracy {accuracy(machine, features[test], labels[test]):.3f}, "
        f"for the commoner class {baseline:.3f}"
    )


if __name__ == "__main__":
    main()
