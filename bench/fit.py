"""Times `fit` on Fashion-MNIST and `predict` on one sample, in Tideflow and in Keras.

usage: fit.py [--epochs N] [--batch-size N] [--rounds N] [--data FOLDER] MODULE[=PYTHON] ...
Modules: tideflow, tensorflow. Each figure is the best round's.
"""

import argparse
import gzip
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from compare import ENVIRONMENT


def read_examples(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, header: int) -> np.ndarray:
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 784).astype(np.float32) / 255
    return images, read("labels-idx1", 8).astype(np.int32)


def dense_network(tf, inputs: int, *widths: int):
    hidden = [tf.keras.layers.Dense(width, activation="relu") for width in widths[:-1]]
    head = tf.keras.layers.Dense(widths[-1], activation="softmax")
    return tf.keras.Sequential([tf.keras.Input((inputs,)), *hidden, head])


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure_fit(tf, train, test, epochs: int, batch_size: int) -> dict:
    """The whole call: converting the arrays, tracing, shuffling, the metric and the logs."""
    model = dense_network(tf, 784, 256, 128, 10)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    seconds = seconds_of(lambda: model.fit(*train, batch_size, epochs, verbose=0))
    return {"fit_s": seconds, "accuracy": model.evaluate(*test, verbose=0)[1]}


def measure_bare_steps(tf, train, epochs: int, batch_size: int) -> dict:
    """As many compiled steps, with no metric, on batches that were cut beforehand."""
    model = dense_network(tf, 784, 256, 128, 10)
    optimizer, loss = tf.keras.optimizers.Adam(), tf.keras.losses.SparseCategoricalCrossentropy()
    starts = range(0, len(train[0]), batch_size)
    batches = [[tf.constant(part[i : i + batch_size]) for part in train] for i in starts]

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            value = loss(y, model(x, training=True))
        weights = model.trainable_weights
        optimizer.apply_gradients(zip(tape.gradient(value, weights), weights))

    def run():
        for batch in batches * epochs:
            step(*batch)

    for batch in (batches[0], batches[-1]):
        step(*batch)
    return {"bare_s": seconds_of(run)}


def measure_predict(tf, seconds: float) -> dict:
    model, sample = dense_network(tf, 4, 32, 2), np.random.default_rng(0).random((1, 4))
    model.predict(sample)
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < deadline:
        times.append(seconds_of(lambda: model.predict(sample)))
    return {"predict_us": 1e6 * statistics.median(times)}


def measure(module: str, data: Path, epochs: int, batch_size: int, seconds: float = 1) -> dict:
    tf = importlib.import_module(module)
    tf.keras.utils.set_random_seed(0)
    train, test = read_examples(data, "train"), read_examples(data, "t10k")
    return (
        measure_fit(tf, train, test, epochs, batch_size)
        | measure_bare_steps(tf, train, epochs, batch_size)
        | measure_predict(tf, seconds)
    )


def measure_in_process(module: str, python: str, args: argparse.Namespace) -> dict:
    command = [python, "-B", __file__, "--here", module, f"--data={args.data}"]
    command += [f"--epochs={args.epochs}", f"--batch-size={args.batch_size}"]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | ENVIRONMENT)
    if run.returncode:
        sys.exit(f"{run.stderr}\n{module} failed")
    return json.loads(run.stdout.splitlines()[-1])


def report(best: dict[str, dict]) -> None:
    print(f"{'module':12} {'accuracy':>8} {'fit s':>8} {'bare steps s':>13} {'predict µs':>11}")
    for module, r in best.items():
        print(
            f"{module:12} {r['accuracy']:8.4f} {r['fit_s']:8.2f} {r['bare_s']:13.2f} "
            f"{r['predict_us']:11.1f}"
        )
    if ours := best.get("tideflow"):
        print(f"fit takes {ours['fit_s'] / ours['bare_s'] - 1:+.0%} against the bare steps")
        if keras := best.get("tensorflow"):
            print(f"fit is {keras['fit_s'] / ours['fit_s']:.2f}x as fast as Keras")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--here", action="store_true", help="measure one module in this process")
    parser.add_argument("modules", nargs="+")
    args = parser.parse_args()
    if args.here:
        print(json.dumps(measure(args.modules[0], args.data, args.epochs, args.batch_size)))
        return

    rounds: dict[str, list[dict]] = {}
    for spec in args.modules * args.rounds:
        module, _, python = spec.partition("=")
        result = measure_in_process(module, python or sys.executable, args)
        rounds.setdefault(module, []).append(result)
    # The lowest accuracy, and the shortest times.
    report({
        module: {key: min(result[key] for result in results) for key in results[0]}
        for module, results in rounds.items()
    })


if __name__ == "__main__":
    main()
