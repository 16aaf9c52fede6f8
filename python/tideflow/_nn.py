"""The functions of `tf.nn` that only choose or rename others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow import _core
from tideflow._core import Tensor, nn
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import IntsLike, TensorLike

__all__ = ["atrous_conv2d", "convolution"]


def convolution(
    input: TensorLike,
    filters: TensorLike,
    strides: IntsLike | None = None,
    padding: str = "VALID",
    data_format: str | None = None,
    dilations: IntsLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`conv1d` or `conv2d`, by the rank of the filters."""
    rank = _core.convert_to_tensor(filters).ndim
    if rank not in (3, 4):
        raise InvalidArgumentError(f"convolution: the filters have rank {rank}, not 3 or 4.")
    convolve: Any = nn.conv1d if rank == 3 else nn.conv2d
    result: Tensor = convolve(input, filters, strides or 1, padding, data_format, dilations, name)
    return result


def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """`conv2d` with its filters dilated by `rate`."""
    return convolution(value, filters, padding=padding, dilations=rate, name=name)
