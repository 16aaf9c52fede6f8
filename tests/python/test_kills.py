"""Saving and resuming between real processes, which really are killed."""

import random
import signal
import subprocess
import sys
import textwrap
import time

import pytest
from safetensors.numpy import load_file

import tideflow as tf

FIT = """
import sys, numpy as np, tideflow as tf
from tideflow import keras

folder, every = sys.argv[1], int(sys.argv[2])
keras.utils.set_random_seed(3)
x = np.random.default_rng(0).normal(size=(400, 6)).astype("float32")
y = x[:, :1] * x[:, 1:2]
stack = [keras.layers.Dense(32, "relu"), keras.layers.Dropout(0.2), keras.layers.Dense(1)]
model = keras.Sequential(stack)
schedule = keras.optimizers.schedules.ExponentialDecay(0.02, 200, 0.9)
model.compile(keras.optimizers.Adam(schedule), "mse")

def report(batch, logs):
    print(model.steps_trained, flush=True)
    sys.stdin.readline()

stopping = keras.callbacks.EarlyStopping(patience=4, restore_best_weights=True)
callbacks = [stopping, keras.callbacks.LambdaCallback(on_train_batch_end=report)]
if every:
    callbacks.append(keras.callbacks.BackupAndRestore(folder, every, delete_checkpoint=False))
model.fit(x, y, 16, 200, 0, callbacks, validation_split=0.2)
assert 0 < stopping.stopped_epoch < 199
model.save_weights(folder + "/final")
"""


def start(source, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def finish(process):
    """What it prints from here on, when nothing holds it up."""
    printed, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    return printed.split()


def run_until(process, step):
    """Each step waits for a line, so the process never gets far ahead."""
    while True:
        reached = int(process.stdout.readline())
        print(file=process.stdin, flush=True)
        if reached >= step:
            return reached


def final_bits(folder):
    return {key: value.tobytes() for key, value in load_file(folder / "final").items()}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return int(finish(start(FIT, folder, 0))[-1]), final_bits(folder)


def test_twenty_kills_change_no_bit(uninterrupted, tmp_path):
    total, expected = uninterrupted
    chance = random.Random(0)
    for moment in sorted(chance.sample(range(1, total - 5), 20)):
        with start(FIT, tmp_path, 3) as process:
            run_until(process, moment)
            time.sleep(chance.uniform(0, 0.002))  # Into the backup or the step that follows.
            process.kill()
        assert process.returncode == -signal.SIGKILL
    assert int(finish(start(FIT, tmp_path, 3))[0]) > moment - 5
    assert final_bits(tmp_path) == expected
    # A run that had stopped early does not train on.
    assert finish(start(FIT, tmp_path, 3)) == []
    assert final_bits(tmp_path) == expected


def test_sigterm_saves_the_present_step(uninterrupted, tmp_path):
    with start(FIT, tmp_path, 10**6) as process:
        run_until(process, 26)
        assert int(process.stdout.readline()) == 27
        process.terminate()
        process.communicate(timeout=300)
    assert process.returncode == -signal.SIGTERM
    assert finish(start(FIT, tmp_path, 10**6))[0] == "28"
    assert final_bits(tmp_path) == uninterrupted[1]


COUNTERS = """
import sys, tideflow as tf
a, b = tf.Variable(tf.zeros(1000, tf.int32)), tf.Variable(0)
checkpoint = tf.train.Checkpoint(a=a, b=b)
manager = tf.train.CheckpointManager(checkpoint, sys.argv[1], max_to_keep=1)
"""
WRITER = """
for step in range(1, 1001):
    a.assign_add(tf.ones_like(a)), b.assign_add(1)
    manager.save(options=tf.train.CheckpointOptions(enable_async=step % 2 == 0))
"""
READER = """
def restores():
    while sys.argv[2] == "eager":
        yield manager.restore_or_initialize()
    for path in tf.train.checkpoints_iterator(sys.argv[1], timeout=250):
        yield checkpoint.restore(path)

print("ready", flush=True)
seen = {}
for _ in restores():
    assert tf.reduce_all(a == b)
    seen[int(b)] = True
    if int(b) == 1000:
        break
print(*seen)
"""


def test_four_readers_never_lose_a_race_with_a_writer(tmp_path):
    readers = [start(COUNTERS + READER, tmp_path, way) for way in ["eager", "patient"] * 2]
    for reader in readers:
        assert reader.stdout.readline() == "ready\n"
    finish(start(COUNTERS + WRITER, tmp_path))
    for reader in readers:
        seen = [int(step) for step in finish(reader)]
        assert (seen, seen[-1]) == (sorted(seen), 1000)


def test_a_checkpoint_stays_while_an_evaluator_has_it(tmp_path):
    step = tf.Variable(1)
    checkpoint = tf.train.Checkpoint(step=step)
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, max_to_keep=1)
    manager.save()
    seen = []
    for path in tf.train.checkpoints_iterator(tmp_path, timeout=0):
        if not seen:
            for later in (2, 3):
                step.assign(later)
                manager.save()
        checkpoint.restore(path)
        seen.append(int(step))
    assert seen == [1, 3]
    manager.save()
    assert len(manager.checkpoints) == 1


def test_a_save_in_the_background_has_the_values_of_its_call(tmp_path):
    weights = tf.Variable(tf.ones(1_000_000))
    checkpoint, later = (
        tf.train.Checkpoint(w=weights),
        tf.train.CheckpointOptions(enable_async=True),
    )
    path = checkpoint.save(tmp_path / "ckpt", later)
    weights.assign_add(weights)
    checkpoint.sync()
    assert load_file(path)["w"].max() == 1

    checkpoint.write(f"{path}/below", later)
    with pytest.raises(OSError, match="ckpt-1"):
        checkpoint.sync()
