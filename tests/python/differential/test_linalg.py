"""Factorisations and solvers: values, and two orders of gradient."""

import numpy as np
import pytest
from reference import agree
from support import floats, in_every_mode, run_in

import tideflow

SQUARE = floats(2, 4, 4).astype(np.float64) + 3 * np.eye(4)
TALL = floats(2, 5, 3, seed=1).astype(np.float64)
WIDE = TALL.transpose(0, 2, 1).copy()
RHS = floats(2, 4, 2, seed=2).astype(np.float64)


def gram(tf, x):
    return tf.matmul(x, x, transpose_a=True)


def svd_without_signs(tf, x):
    s, u, v = tf.linalg.svd(x)
    return s, u * u, v * v, tf.matmul(u, v, transpose_b=True)


CASES = {
    "cholesky": (lambda tf, x: tf.linalg.cholesky(gram(tf, x)), TALL),
    "qr tall": (lambda tf, x: tuple(tf.linalg.qr(x)), TALL),
    "qr wide": (lambda tf, x: tuple(tf.linalg.qr(x)), WIDE),
    "svd tall": (svd_without_signs, TALL),
    "svd wide": (svd_without_signs, WIDE),
    "singular values": (lambda tf, x: tf.linalg.svd(x, compute_uv=False), WIDE),
    "pinv tall": (lambda tf, x: tf.linalg.pinv(x), TALL),
    "pinv wide": (lambda tf, x: tf.linalg.pinv(x), WIDE),
    "solve": (lambda tf, a, b: tf.linalg.solve(a, b), SQUARE, RHS),
    "solve adjoint": (lambda tf, a, b: tf.linalg.solve(a, b, adjoint=True), SQUARE, RHS),
    "lower": (lambda tf, a, b: tf.linalg.triangular_solve(a, b), SQUARE[0], RHS),
    "upper adjoint": (lambda tf, a, b: tf.linalg.triangular_solve(a, b, False, True), SQUARE, RHS),
    "cholesky_solve": (lambda tf, a, b: tf.linalg.cholesky_solve(a, b), SQUARE, RHS),
    "inv": (lambda tf, x: tf.linalg.inv(x), SQUARE),
    "det": (lambda tf, x: tf.linalg.det(x), SQUARE[:, ::-1].copy()),
    "slogdet": (lambda tf, x: tuple(tf.linalg.slogdet(x)), SQUARE[:, [1, 0, 2, 3]]),
    "lstsq tall": (lambda tf, a, b: tf.linalg.lstsq(a, b), SQUARE[..., :3].copy(), RHS),
    "lstsq wide": (lambda tf, a, b: tf.linalg.lstsq(a, b), WIDE, RHS[:, :3].copy()),
    "ridge tall": (lambda tf, a, b: tf.linalg.lstsq(a, b, 0.5), SQUARE[..., :3].copy(), RHS),
    "ridge wide": (lambda tf, a, b: tf.linalg.lstsq(a, b, 0.5), WIDE, RHS[:, :3].copy()),
}


@in_every_mode
@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(case, mode):
    function, *arguments = CASES[case]

    def program(tf):
        def derivatives(*inputs):
            with tf.GradientTape() as outer:
                outer.watch(inputs)
                with tf.GradientTape() as inner:
                    inner.watch(inputs)
                    outputs = function(tf, *inputs)
                    total = sum(tf.reduce_sum(tf.sin(y)) for y in tf.nest.flatten(outputs))
                first = inner.gradient(total, inputs)
                slope = sum(tf.reduce_sum(tf.sin(g)) for g in first)
            return outputs, first, outer.gradient(slope, inputs)

        if tf is tideflow:
            return run_in(mode, derivatives, *arguments)
        return derivatives(*map(tf.constant, arguments))

    agree(program, tolerance=1e-8)


@pytest.mark.parametrize("matrix", [TALL, WIDE])
def test_full_matrices_in_float32(matrix):
    def program(tf):
        x = tf.constant(matrix, "float32")
        s, u, v = tf.linalg.svd(x, full_matrices=True)
        return tuple(tf.linalg.qr(x, full_matrices=True)), s, gram(tf, u), gram(tf, v)

    agree(program)


def test_results_have_names():
    def program(tf):
        qr, det = tf.linalg.qr(TALL), tf.linalg.slogdet(SQUARE)
        drawn = tf.random.uniform_candidate_sampler(np.array([[1]]), 1, 2, False, 4)
        counts = drawn.true_expected_count, drawn.sampled_expected_count
        return qr.q, qr.r, det.sign, det.log_abs_determinant, counts

    agree(program)
