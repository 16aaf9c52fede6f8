"""Times what summaries add to a training step, and a large checkpoint beside a plain write.

usage: logging_and_saving.py [--megabytes N] [--seconds S] [--folder FOLDER]
"""

import argparse
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from backend_tf import Backend
from workloads import WORKLOADS

import tideflow as tf


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def mlp_step() -> Callable[[int], object]:
    """The `mlp` workload, which logs so many of: its loss, and statistics of its biases."""
    workload, backend = WORKLOADS["mlp"](), Backend("tideflow")
    weights = {name: tf.Variable(value) for name, value in workload.weights.items()}
    variables, optimizer = list(weights.values()), tf.keras.optimizers.Adam(1e-3)
    batch = {name: tf.constant(value) for name, value in workload.batch.items()}
    biases = [variable for variable in variables if variable.shape.rank == 1]
    reductions = (tf.reduce_mean, tf.reduce_min, tf.reduce_max)

    @tf.function
    def step(batch, scalars):
        with tf.GradientTape() as tape:
            loss = workload.loss(backend, weights, batch)
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        values = [loss, *(reduce(bias) for bias in biases for reduce in reductions)]
        for index in range(scalars):
            tf.summary.scalar(f"value{index}", values[index], step=optimizer.iterations)
        return loss

    return lambda scalars: step(batch, scalars)


def measure_logging(folder: Path, seconds: float) -> dict:
    """Blocks of steps take turns, so that a slow spell hits both. Writing counts too."""
    writer = tf.summary.create_file_writer(folder)
    step = mlp_step()

    def block(scalars: int) -> float:
        return seconds_of(lambda: ([step(scalars) for _ in range(500)], writer.flush())) / 500

    pairs, deadline = [], time.perf_counter() + seconds
    with writer.as_default():
        step(0), step(10)
        while not pairs or time.perf_counter() < deadline:
            pairs.append((block(0), block(10)))
    return {
        "step_ms": 1e3 * statistics.median(before for before, _ in pairs),
        "logging_ratio": statistics.median(after / before for before, after in pairs),
    }


def measure_saving(folder: Path, megabytes: int, rounds: int = 5) -> dict:
    count, random = 16, tf.random.Generator.from_seed(0)
    variables = [tf.Variable(random.uniform([megabytes * 2**18 // count])) for _ in range(count)]
    checkpoint, path = tf.train.Checkpoint(weights=variables), folder / "large"

    def write_plainly() -> None:
        with open(path, "wb", buffering=0) as file:
            for variable in variables:
                file.write(np.asarray(variable.value()))
            os.fsync(file.fileno())

    def timed(write: Callable[[], object]) -> float:
        seconds = seconds_of(write)
        path.unlink()
        return seconds

    def peak_megabytes() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from the present use.
    before = peak_megabytes()
    pairs = [(timed(write_plainly), timed(lambda: checkpoint.write(path))) for _ in range(rounds)]
    return {
        "plain_s": statistics.median(plain for plain, _ in pairs),
        "saving_ratio": statistics.median(saved / plain for plain, saved in pairs),
        "extra_mb": peak_megabytes() - before,
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--folder", type=Path, default=".", help="on the disk to measure")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        r = measure_logging(Path(folder), args.seconds)
        print(f"ten scalars add {r['logging_ratio'] - 1:+.1%} to a step of {r['step_ms']:.3f} ms")
        r = measure_saving(Path(folder), args.megabytes)
        print(f"{args.megabytes} MB save in {r['saving_ratio']:.2f}x a plain write", end=" ")
        print(f"and sync of {r['plain_s']:.2f} s, with {r['extra_mb']:.0f} MB of extra memory")


if __name__ == "__main__":
    main()
