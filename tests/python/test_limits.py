"""Small files that ask for much: each is refused by name, also under a memory cap."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import tideflow as tf

MB = 1 << 20

CAPPED = """
import resource, sys
import tideflow as tf
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
path = sys.argv[1]
try:
    {}
except tf.errors.OpError as error:
    print(type(error).__name__, error)
"""


def refusal_under_a_cap(statement, path):
    run = subprocess.run(
        [sys.executable, "-c", CAPPED.format(statement), path],
        capture_output=True,
        text=True,
        env={"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": ":".join(sys.path)},
        check=True,
    )
    assert path.name in run.stdout
    return run.stdout


def write_bomb(path, start, filling=b"0"):
    """Gzip's members follow each other, so 4 GB take no time to pack."""
    path.write_bytes(gzip.compress(start) + gzip.compress(filling * (16 * MB)) * 256)
    return path


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


LENGTH = struct.pack("<Q", 3 << 30)


@pytest.mark.parametrize(
    ("statement", "start", "filling", "words"),
    [
        ("list(tf.data.TextLineDataset(path))", b"", b"0", "a line is longer"),
        ("tf.data.read_csv(path)", b"", b"0", "more than 64 MB"),
        ("tf.data.read_csv(path)", b"1", b",", "more than 64 MB"),
        (
            "list(tf.data.TFRecordDataset(path, 'GZIP'))",
            LENGTH + masked_crc(LENGTH),
            b"0",
            "claims",
        ),
        ("tf.io.read_idx(path)", b"\0\0\x08\1\xf0\0\0\0", b"0", "ResourceExhaustedError"),
    ],
)
def test_a_packed_file_without_end(tmp_path, statement, start, filling, words):
    assert words in refusal_under_a_cap(statement, write_bomb(tmp_path / "bomb", start, filling))


def npy_start(shape):
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header


@pytest.mark.parametrize("statement", ["tf.io.read_npy(path)", "tf.io.read_file(path)"])
def test_a_sound_file_beyond_the_cap(tmp_path, statement):
    with open(tmp_path / "large.npy", "wb") as file:
        file.truncate(file.write(npy_start((1 << 30,))) + (4 << 30))
    assert "cannot allocate 4.00 GiB" in refusal_under_a_cap(statement, tmp_path / "large.npy")


@pytest.mark.parametrize(("axes", "words"), [(255, "impossible shape"), (MB, "longer than 1 MB")])
def test_too_many_axes(tmp_path, axes, words):
    (tmp_path / "x.npy").write_bytes(npy_start((1,) * axes) + bytes(4))
    with pytest.raises(tf.errors.DataLossError, match=words):
        tf.io.read_npy(tmp_path / "x.npy")


def test_a_deep_safetensors_header(tmp_path):
    header = b'{"a":' + b"[" * (50 * MB)
    (tmp_path / "deep").write_bytes(struct.pack("<Q", len(header)) + header)
    assert "nested too deeply" in refusal_under_a_cap(
        "tf.io.SafetensorsReader(path)", tmp_path / "deep"
    )


@pytest.fixture
def keras_members(tmp_path):
    model = tf.keras.Sequential([tf.keras.Input([2, 2]), tf.keras.layers.LSTM(3)])
    model.save(tmp_path / "sound.keras")
    with zipfile.ZipFile(tmp_path / "sound.keras") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda config: config.replace(b'"units":3', b'"units":5000'), "far more than the file"),
        (lambda config: b"[" * 300 + config + b"]" * 300, "nested too deeply"),
    ],
)
def test_a_keras_config_that_asks_for_much(tmp_path, keras_members, change, words):
    keras_members["config.json"] = change(keras_members["config.json"])
    with zipfile.ZipFile(tmp_path / "vast.keras", "w") as archive:
        for name, contents in keras_members.items():
            archive.writestr(name, contents)
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"vast.keras.*{words}"):
        tf.keras.models.load_model(tmp_path / "vast.keras")


def test_json_may_hold_brackets_in_its_texts(tmp_path):
    name = '\\"' + "[" * 300
    tf.io.write_safetensors(tmp_path / "x", {name: tf.ones([1])})
    assert json.dumps(name).encode() in (tmp_path / "x").read_bytes()
    assert tf.io.SafetensorsReader(tmp_path / "x").read(name).numpy() == 1


def test_no_damage_to_an_h5_file_crashes(tmp_path):
    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(2, use_bias=False)])
    path = tmp_path / "model.weights.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("layers/dense/vars/0", data=np.eye(2, dtype="f4"), compression="gzip")
        file.attrs["note"] = "text"
    sound = path.read_bytes()
    model.load_weights(path)
    np.testing.assert_array_equal(model.get_weights()[0], np.eye(2))

    messages = []
    for at in np.flatnonzero(np.frombuffer(sound, np.uint8)):
        path.write_bytes(sound[:at] + b"\xf0" + sound[at + 1 :])
        try:
            model.load_weights(path)
        except tf.errors.OpError as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert all(path.name in message for message in messages)


LOADS_OR_REFUSES = """
import sys, tideflow as tf
model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(2, use_bias=False)])
try:
    model.load_weights(sys.argv[1])
    print(model.get_weights()[0].tolist())
except tf.errors.DataLossError as error:
    print(error)
"""


def test_an_h5_file_on_which_the_library_crashes(tmp_path):
    """One changed byte makes HDF5 1.10 read past the file, which mostly ends a fresh process."""
    packed = Path(__file__).parent / "files/crashes-hdf5.h5.gz"
    path = tmp_path / "hurt.weights.h5"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    said = subprocess.check_output([sys.executable, "-c", LOADS_OR_REFUSES, path], text=True)
    assert path.name in said or said == "[[1.0, 0.0], [0.0, 1.0]]\n"


BESIDE_NUMPY = """
import os, sys, threading
import numpy as np, tideflow as tf
model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(2)])
model.save_weights(sys.argv[1])
done = threading.Event()
def multiply():
    while not done.is_set():
        np.ones((300, 300)) @ np.ones((300, 300))
thread = threading.Thread(target=multiply)
thread.start()
os.close(0), os.close(2)
try:
    for _ in range(20):
        model.load_weights(sys.argv[1])
finally:
    done.set()
"""


def test_reading_h5_leaves_other_threads_alone_and_needs_no_stderr(tmp_path):
    command = [sys.executable, "-c", BESIDE_NUMPY, tmp_path / "model.weights.h5"]
    assert subprocess.run(command, timeout=120, check=False).returncode == 0


def test_a_class_of_your_own_may_make_weights_that_are_not_saved(tmp_path):
    class Perceptual(tf.keras.losses.MeanSquaredError):
        def __init__(self, **options):
            super().__init__(**options)
            tf.keras.layers.Dense(1200).build([None, 1000])

    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(2)])
    model.compile("sgd", Perceptual())
    model.save(tmp_path / "model.keras")
    loaded = tf.keras.models.load_model(tmp_path / "model.keras", {"Perceptual": Perceptual})
    assert isinstance(loaded.loss, Perceptual)
