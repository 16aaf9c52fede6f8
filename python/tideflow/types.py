"""Annotations for what Tideflow's functions accept."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from tideflow._core import Tensor, Variable
    from tideflow.dtypes import DType

TensorLike: TypeAlias = "Tensor | Variable | ArrayLike | Sequence[Any]"
TensorsLike: TypeAlias = "Sequence[TensorLike | None] | Tensor"
DTypeLike: TypeAlias = "DType | str | type[Any] | np.dtype[Any]"
#: Integers that are known while tracing, such as axes.
IntsLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
#: Sizes, which may also be tensors that a traced function computes.
DimsLike: TypeAlias = IntsLike
#: Sizes, with None for one that is unknown.
ShapeLike: TypeAlias = int | Iterable[SupportsIndex | None]


class Reference:
    """What `ref()` returns: a tensor or a variable, hashed and compared by identity."""

    def __init__(self, target: Tensor | Variable) -> None:
        self._target = target

    def deref(self) -> Tensor | Variable:
        return self._target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._target is other._target

    def __hash__(self) -> int:
        return id(self._target)


def _rebuild(value: ArrayLike) -> Tensor:
    """Unpickles a tensor. Pickle cannot name a function of the extension."""
    from tideflow._core import constant

    return constant(value)
