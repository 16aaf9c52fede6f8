"""What a `VarLenFeature` gives, and the way to a dense tensor. No other op takes sparse tensors."""

from __future__ import annotations

from typing import NamedTuple

from tideflow._core import Tensor
from tideflow._core.io import _sparse_to_dense
from tideflow.types import TensorLike


class SparseTensor(NamedTuple):
    indices: Tensor
    values: Tensor
    dense_shape: Tensor


def to_dense(
    sp_input: SparseTensor,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """The values at their indices, and `default_value` elsewhere. Bounds are always checked."""
    return _sparse_to_dense(*sp_input, default_value, name)
