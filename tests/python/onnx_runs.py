"""Runs exported files in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import tideflow as tf


def open_session(path):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)


def run_session(session, *arrays):
    names = [value.name for value in session.get_inputs()]
    return session.run(None, dict(zip(names, map(np.asarray, arrays), strict=True)))


def assert_reproduces(path, function, *calls, tolerance=1e-5):
    """Each call is a list of arrays. Returns the largest difference."""
    session = open_session(path)
    largest = 0.0
    for arrays in calls:
        expected = tf.nest.flatten(function(*map(tf.constant, arrays)))
        for index, pair in enumerate(zip(run_session(session, *arrays), expected, strict=True)):
            theirs, ours = map(np.asarray, pair)
            assert (theirs.dtype, theirs.shape) == (ours.dtype, ours.shape), f"output {index}"
            np.testing.assert_allclose(
                theirs, ours, tolerance, tolerance, err_msg=f"output {index}"
            )
            finite = np.isfinite(ours)
            largest = np.max(np.abs(theirs[finite] * 1.0 - ours[finite]), initial=largest)
    return largest
