"""Checkpoints, event files and data files, read back by other programs."""

import gzip
import struct

import numpy as np
import pytest
import safetensors.numpy
from support import assert_close, floats
from tensorboard.backend.event_processing.event_file_loader import (
    EventFileLoader,
    RawEventFileLoader,
)
from tensorboard.util.tensor_util import make_ndarray

import tideflow as tf


def make_run():
    model = tf.keras.Sequential([tf.keras.layers.Dense(3, "tanh"), tf.keras.layers.Dense(1)])
    optimizer = tf.keras.optimizers.Adam(0.01)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(floats(4, 2)) ** 2)
        optimizer.minimize(loss, model.trainable_variables, tape)
        return loss

    return tf.train.Checkpoint(model=model, optimizer=optimizer), step


def test_a_restored_run_continues_bit_for_bit(tmp_path):
    checkpoint, step = make_run()
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, max_to_keep=2)
    assert manager.restore_or_initialize() is None
    checkpoint.restore(manager.latest_checkpoint)
    paths = [(step(), manager.save())[1] for _ in range(3)]
    assert manager.checkpoints == paths[1:]
    assert tf.train.latest_checkpoint(tmp_path) == manager.latest_checkpoint == paths[-1]

    resumed, resumed_step = make_run()
    resumed.restore(paths[-1]).assert_consumed()
    assert [resumed_step() for _ in range(3)] == [step() for _ in range(3)]
    assert resumed.save_counter == 3


def test_a_checkpoint_is_a_safetensors_file(tmp_path):
    checkpoint, step = make_run()
    step()
    path = checkpoint.save(tmp_path / "run")
    saved = safetensors.numpy.load_file(path)
    assert saved.keys() == checkpoint.named_variables().keys()
    assert_close(checkpoint.model.layers[0].kernel, saved["model/layers/0/kernel"], 0)
    assert tf.train.load_checkpoint(tmp_path).get_tensor("optimizer/iterations") == 1
    assert ("model/layers/1/bias", [1]) in tf.train.list_variables(path)


def test_partial_restores(tmp_path):
    path = tf.train.Checkpoint(a=tf.Variable(1), b=[tf.Variable(2)]).write(tmp_path / "file")
    a = tf.Variable(0)
    with pytest.raises(ValueError, match=r"(?s)(?=.*b/0)(?=.*extra)"):
        tf.train.Checkpoint(a=a, extra=tf.Variable(0)).restore(path)
    assert a == 0
    tf.train.Checkpoint(a=a, extra=tf.Variable(0)).restore(
        path, allow_missing=True
    ).expect_partial()
    assert a == 1
    with pytest.warns(UserWarning, match="b/0"):
        tf.train.Checkpoint(a=a).restore(path)
    with pytest.raises(AssertionError, match="b/0"):
        tf.train.Checkpoint(a=a).restore(path).assert_consumed()
    with pytest.raises(TypeError, match="`step`"):
        tf.train.Checkpoint(step=3)


def test_missing_and_damaged_files(tmp_path):
    checkpoint, path = tf.train.Checkpoint(v=tf.Variable(floats(9))), tmp_path / "state"
    with pytest.raises(FileNotFoundError, match="state"):
        checkpoint.restore(path)
    checkpoint.write(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(tf.errors.DataLossError, match="state"):
        checkpoint.restore(path)


def scalars(writer):
    return [
        (value.tag, event.step, make_ndarray(value.tensor).item())
        for event in EventFileLoader(writer.path).Load()
        for value in event.summary.value
    ]


def test_tensorboard_reads_summaries(tmp_path):
    train, test = (tf.summary.create_file_writer(tmp_path / run) for run in ("train", "test"))
    step = tf.Variable(0, dtype=tf.int64)

    @tf.function
    def log(value):
        with tf.name_scope("model"):
            tf.summary.scalar("loss", value)
        step.assign_add(1)

    with train.as_default(step):
        log(tf.constant(0.5))
        with test.as_default(0):
            tf.summary.experimental.set_step(7)
            log(tf.constant(2.0))
            tf.summary.flush()
        log(tf.constant(0.25))
        tf.summary.scalar("rate", data=3, step=9)
    train.write_scalar("direct", 1.5, 10)
    train.close()
    expected = [
        ("model/loss", 0, 0.5),
        ("model/loss", 2, 0.25),
        ("rate", 9, 3),
        ("direct", 10, 1.5),
    ]
    assert scalars(train) == expected
    assert scalars(test) == [("model/loss", 7, 2)]


def test_progress_bar(capsys):
    bar = tf.summary.ProgressBar(4, label="epoch 1", interval=0)
    bar.update(4, [("loss", tf.constant(0.5))])
    bar.finish()
    printed = capsys.readouterr().err
    assert all(word in printed for word in ("epoch 1", "4/4", "loss: 0.5"))


def test_read_idx(tmp_path):
    contents = struct.pack(">HBBII", 0, 8, 2, 2, 3) + bytes(range(6))
    (tmp_path / "whole.gz").write_bytes(gzip.compress(contents))
    (tmp_path / "cut").write_bytes(contents[:-1])
    images = tf.io.read_idx(tmp_path / "whole.gz")
    assert images.dtype == tf.uint8
    assert_close(images, np.arange(6).reshape(2, 3))
    with pytest.raises(tf.errors.DataLossError, match="cut"):
        tf.io.read_idx(str(tmp_path / "cut"))
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        tf.io.read_idx(tmp_path / "absent")


def test_other_formats(tmp_path):
    tf.io.write_file(tmp_path / "new/text", b"\xff\0")
    assert tf.io.read_file(tmp_path / "new/text").numpy() == b"\xff\0"

    with tf.io.TFRecordWriter(tmp_path / "records") as writer:
        writer.write(b"one")
    assert list(RawEventFileLoader(str(tmp_path / "records")).Load()) == [b"one"]
    with pytest.raises(RuntimeError, match="closed"):
        writer.write(b"two")

    tf.io.write_safetensors(tmp_path / "tensors", {"x": floats(2, 3)}, {"note": "kept"})
    assert_close(safetensors.numpy.load_file(tmp_path / "tensors")["x"], floats(2, 3), 0)
    reader = tf.io.SafetensorsReader(tmp_path / "tensors")
    assert (reader.metadata, reader.specs) == ({"note": "kept"}, {"x": tf.TensorSpec([2, 3])})
    assert_close(reader.read("x"), floats(2, 3), 0)


def test_a_checkpoint_can_be_named_by_its_prefix(tmp_path):
    w = tf.Variable(1.0)
    checkpoint = tf.train.Checkpoint(w=w)
    checkpoint.save(tmp_path / "ckpt")
    w.assign(2.0)
    checkpoint.restore(tmp_path / "ckpt-1")
    assert w == 1
    assert tf.train.load_checkpoint(tmp_path / "ckpt-1").get_tensor("w") == 1
