"""Activations, normalisation, convolution, encodings and cross-entropies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor, activations, arrays, layers, reductions
from tideflow._core import linalg as _tf_linalg
from tideflow._core import losses as _native_losses
from tideflow._core import math as _tf_math
from tideflow._core import nn as _tf_nn
from tideflow.keras import losses
from tideflow.keras.ops._arrays import ndim
from tideflow.keras.ops._dtypes import as_float

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, IntsLike, TensorLike

relu6 = activations.relu6
leaky_relu = activations.leaky_relu
selu = activations.selu
silu = swish = activations.silu
sigmoid = activations.sigmoid
log_sigmoid = activations.log_sigmoid
hard_sigmoid = activations.hard_sigmoid
hard_silu = hard_swish = activations.hard_silu
softplus = activations.softplus
softsign = activations.softsign
softmax = activations.softmax
log_softmax = activations.log_softmax


def relu(x: TensorLike) -> Tensor:
    """max(x, 0)"""
    return _tf_nn.relu(x)


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """x above 0, and alpha * (exp(x) - 1) below."""
    return activations.elu(x, alpha)


def gelu(x: TensorLike, approximate: bool = True) -> Tensor:
    """x times the normal distribution function of x."""
    return activations.gelu(x, approximate)


def normalize(
    x: TensorLike, axis: IntsLike | None = -1, order: int = 2, epsilon: float | None = None
) -> Tensor:
    """`x / max(norm(x), epsilon)`, where epsilon is 1e-7 by default."""
    x, least = as_float(x), 1e-7 if epsilon is None else epsilon
    if order == 2:
        return _tf_linalg.l2_normalize(x, axis, least**2)
    return x / _tf_math.maximum(_tf_linalg.norm(x, order, axis, keepdims=True), least)


def moments(x: TensorLike, axes: IntsLike, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The mean and the variance."""
    return _tf_nn.moments(as_float(x), axes, keepdims=keepdims)


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    axis: int,
    offset: TensorLike | None = None,
    scale: TensorLike | None = None,
    epsilon: float = 1e-3,
) -> Tensor:
    """The statistics, `offset` and `scale` are vectors along `axis`."""
    features_last = arrays.moveaxis(x, axis, -1)
    y = layers._batch_normalization(features_last, mean, variance, offset, scale, epsilon)
    return arrays.moveaxis(y, -1, axis)


def conv(
    inputs: TensorLike,
    kernel: TensorLike,
    strides: IntsLike = 1,
    padding: str = "valid",
    *,
    dilation_rate: IntsLike = 1,
) -> Tensor:
    """Over one or two axes, with the channels last."""
    op = _tf_nn.conv1d if ndim(inputs) == 3 else _tf_nn.conv2d
    return op(inputs, kernel, strides, padding.upper(), dilations=dilation_rate)


def max_pool(
    inputs: TensorLike, pool_size: IntsLike, strides: IntsLike | None = None, padding: str = "valid"
) -> Tensor:
    """The largest value in each window."""
    return _tf_nn.max_pool(inputs, pool_size, strides or pool_size, padding.upper())


def average_pool(
    inputs: TensorLike, pool_size: IntsLike, strides: IntsLike | None = None, padding: str = "valid"
) -> Tensor:
    """The mean of each window."""
    return _tf_nn.avg_pool(inputs, pool_size, strides or pool_size, padding.upper())


def one_hot(
    x: TensorLike, num_classes: Any, axis: int = -1, dtype: DTypeLike | None = None
) -> Tensor:
    """A class outside the range gives a row of zeros."""
    return arrays.one_hot(arrays.cast(x, "int64"), num_classes, axis=axis, dtype=dtype or "float32")


def multi_hot(inputs: TensorLike, num_classes: Any, *, dtype: DTypeLike | None = None) -> Tensor:
    """1 for each class that a row holds, and 0 for the others."""
    rows = one_hot(inputs, num_classes, dtype=dtype)
    return reductions.reduce_max(rows, 1 if rows.ndim > 2 else 0)


def in_top_k(targets: TensorLike, predictions: TensorLike, k: int) -> Tensor:
    """Whether each target is among the `k` highest predictions."""
    return _tf_nn.in_top_k(targets, predictions, k)


def binary_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False
) -> Tensor:
    """Of each element: unlike the loss, it takes no mean."""
    return _native_losses._binary_terms(target, output, from_logits)


def categorical_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """For each example, from one-hot targets."""
    return losses.categorical_crossentropy(target, output, from_logits, axis=axis)


def sparse_categorical_crossentropy(
    target: TensorLike, output: TensorLike, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """For each example, from the numbers of the classes."""
    return losses.sparse_categorical_crossentropy(target, output, from_logits, axis=axis)
