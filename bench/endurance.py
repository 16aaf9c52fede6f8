"""Trains for a million steps with summaries and checkpoints, and watches memory and open files.

    python bench/endurance.py [--steps 1000000]

Exits 1 if, after the first tenth, files stay open or memory grows by more than a tenth.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import tideflow as tf


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def train(steps: int, folder: str) -> list[tuple[float, int]]:
    """The megabytes and the open files after each tenth of the steps."""
    layers, random = tf.keras.layers, np.random.default_rng(0)
    model = tf.keras.Sequential([layers.Dense(16, "relu"), layers.Dropout(0.1), layers.Dense(1)])
    optimizer = tf.keras.optimizers.Adam()
    examples = tuple(random.standard_normal((1000, width), np.float32) for width in (8, 1))
    dataset = tf.data.Dataset.from_tensor_slices(examples).shuffle(100).batch(10)
    batches = iter(dataset.repeat().prefetch(2))
    checkpoint = tf.train.Checkpoint(model=model, optimizer=optimizer, batches=batches)
    manager = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=3)

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x, training=True) - y) ** 2)
        optimizer.minimize(loss, model.trainable_variables, tape)
        tf.summary.scalar("loss", loss)
        with tf.summary.record_if(optimizer.iterations % 100 == 0):
            tf.summary.histogram("kernel", model.weights[0])

    usage = []
    with tf.summary.create_file_writer(folder).as_default(optimizer.iterations):
        for done in range(1, steps + 1):
            step(*next(batches))
            if done % 1000 == 0:
                manager.save()
            if done % max(steps // 10, 1) == 0:
                memory, files = resident_megabytes(), len(os.listdir("/proc/self/fd"))
                print(f"step {done:9,}: {memory:.1f} MB, {files} open files")
                usage.append((memory, files))
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        usage = train(parser.parse_args().steps, folder)
    (first_memory, first_files), (memory, files) = usage[0], usage[-1]
    if files > first_files or memory > 1.1 * first_memory:
        sys.exit("The memory or the open files have grown.")


if __name__ == "__main__":
    main()
