"""The optional arguments of matrix parts, statistics and grids, against NumPy."""

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf

MATRICES = floats(2, 3, 4)
FRACTIONS = np.array([-0.9, 0, 1e-8, 0.5], np.float32)


def test_a_causal_mask_of_unknown_length():
    @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)])
    def mask(x, ahead):
        length = tf.shape(x)[0]
        return tf.linalg.band_part(tf.ones([length, length]), -1, ahead)

    assert_close(mask(FRACTIONS, tf.constant(1)), np.tri(4, k=1))


def test_moments():
    expected = [f(MATRICES, (0, 2), keepdims=True) for f in (np.mean, np.var)]
    assert_close(tf.nn.moments(x=MATRICES, axes=[0, 2], keepdims=True), expected)


def test_bincount():
    values = [1, 4, 1, 0]
    assert_close(tf.math.bincount(arr=values, minlength=7), np.bincount(values, minlength=7))
    assert_close(
        tf.math.bincount(values, weights=FRACTIONS, maxlength=3), np.bincount(values, FRACTIONS)[:3]
    )
    assert tf.math.bincount(values, dtype=tf.float64).dtype == tf.float64


def test_unique_with_counts():
    found = tf.unique_with_counts(x=[2, 5, 2, 9], out_idx=tf.int64)
    expected = np.unique([2, 5, 2, 9], return_inverse=True, return_counts=True)
    assert_close((found.y, found.idx, found.count), expected)
    assert found.count.dtype == tf.int64


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    values = [0.5, -3, 0, 7]
    found = tf.searchsorted(sorted_sequence=FRACTIONS, values=values, side=side, out_type=tf.int64)
    assert_close(found, np.searchsorted(FRACTIONS, values, side))
    assert found.dtype == tf.int64


@pytest.mark.parametrize("options", [{}, {"indexing": "ij"}])
def test_meshgrid(options):
    assert_close(
        tf.meshgrid([1, 2, 3], [4, 5], **options), np.meshgrid([1, 2, 3], [4, 5], **options)
    )


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("k", lambda: tf.linalg.diag(FRACTIONS, k=1)),
        ("padding_value", lambda: tf.linalg.diag(FRACTIONS, padding_value=9)),
        ("k", lambda: tf.linalg.diag_part(MATRICES, k=-1)),
        ("shift", lambda: tf.nn.moments(MATRICES, [0], shift=1.0)),
        ("side", lambda: tf.searchsorted(FRACTIONS, FRACTIONS, side="middle")),
        ("indexing", lambda: tf.meshgrid(FRACTIONS, indexing="yx")),
    ],
)
def test_unsupported_arguments_are_named(argument, call):
    with pytest.raises(ValueError, match=f"`{argument}`"):
        call()
