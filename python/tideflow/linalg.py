"""Products, norms, parts and factorisations of matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow import _core
from tideflow._core.arrays import eye as eye
from tideflow._core.factorizations import *
from tideflow._core.linalg import *

if TYPE_CHECKING:
    from tideflow._core import Tensor
    from tideflow.types import TensorLike


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """`matrix_transpose`, since no dtype is complex."""
    return _core.linalg.matrix_transpose(matrix, name=name)


def normalize(
    tensor: TensorLike, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The tensor divided by its `norm`, and that norm with its axes kept."""
    length = _core.linalg.norm(tensor, ord, axis, keepdims=True, name=name)
    return _core.math.divide(tensor, length), length
