"""Helpers that the tests share."""

import subprocess
import sys
import textwrap

import numpy as np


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


def run_program(source, *options):
    """Runs Python code in a new process, which must succeed. Returns what it printed."""
    command = [sys.executable, *options, "-c", textwrap.dedent(source)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result
