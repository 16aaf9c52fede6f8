"""Helpers that the tests share."""

import shutil
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import tideflow as tf

#: In format version 1: a Dense(1) with the kernel [[2], [3]] and the bias 1, SGD(0.5) and "mse".
FIRST_MODEL = Path(__file__).parent / "files" / "model-v1.safetensors"


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def assert_close(actual, expected, tolerance=1e-5):
    """Compares shapes and values, through lists and tuples of results."""
    if isinstance(actual, (list, tuple)):
        assert len(actual) == len(expected)
        for part, expected_part in zip(actual, expected, strict=True):
            assert_close(part, expected_part, tolerance)
        return
    actual = np.asarray(actual)
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def write_idx(path, array):
    header = struct.pack(f">2xBB{array.ndim}I", 0x08, array.ndim, *array.shape)
    path.write_bytes(header + array.astype(np.uint8).tobytes())


def write_striped_images(folder):
    """Stands in for Fashion-MNIST: dim noise, in which the label says which row is bright."""
    random = np.random.default_rng(0)
    for part, count in (("train", 5000), ("t10k", 250)):
        labels = random.integers(8, size=count)
        images = random.integers(100, size=(count, 8, 8))
        images[np.arange(count), labels] = 255
        write_idx(folder / f"{part}-images-idx3-ubyte", images)
        write_idx(folder / f"{part}-labels-idx1-ubyte", labels)


def run_program(source, *options):
    """Runs Python code in a new process, which must succeed. Returns what it printed."""
    command = [sys.executable, *options, "-c", textwrap.dedent(source)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result


def run_in(mode, function, *arguments):
    """Calls `function` on tensors: eagerly, compiled, or compiled with every size unknown."""
    tensors = [tf.convert_to_tensor(argument) for argument in arguments]
    specs = [tf.TensorSpec([None] * x.ndim, x.dtype) for x in tensors]
    if mode != "eager":
        function = tf.function(function, specs if mode == "unknown sizes" else None)
    return function(*tensors)


in_every_mode = pytest.mark.parametrize("mode", ["eager", "compiled", "unknown sizes"])


def mpirun(workers, *command):
    """The command line for so many workers, however few cores there are and whoever runs it."""
    if shutil.which("mpirun") is None:
        pytest.skip("`make setup` installs Open MPI")
    options = ["--oversubscribe", "--allow-run-as-root", "--bind-to", "none"]
    return ["mpirun", *options, "-n", str(workers), *map(str, command)]
