"""Elementwise maths, reductions and segments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tideflow import _core
from tideflow._core.linalg import l2_normalize as l2_normalize
from tideflow._core.math import *
from tideflow._core.nn import confusion_matrix as confusion_matrix
from tideflow._core.nn import in_top_k as in_top_k
from tideflow._core.nn import log_softmax as log_softmax
from tideflow._core.nn import softmax as softmax
from tideflow._core.nn import softplus as softplus
from tideflow._core.nn import softsign as softsign
from tideflow._core.reductions import *
from tideflow._indexing import top_k as top_k

if TYPE_CHECKING:
    from tideflow._core import Tensor
    from tideflow.types import IntsLike, TensorLike


def reduce_euclidean_norm(
    input_tensor: TensorLike,
    axis: IntsLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The square root of the sum of the squares."""
    squares = _core.math.square(input_tensor)
    return _core.math.sqrt(_core.reductions.reduce_sum(squares, axis, keepdims), name)


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether no element is below the one before it, in row-major order."""
    flat = _core.arrays.reshape(x, [-1])
    return _core.reductions.reduce_all(flat[:-1] <= flat[1:], name=name)


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element is above the one before it, in row-major order."""
    flat = _core.arrays.reshape(x, [-1])
    return _core.reductions.reduce_all(flat[:-1] < flat[1:], name=name)
