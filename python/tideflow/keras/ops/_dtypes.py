"""Keras's rules for the dtypes of results."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from tideflow import dtypes
from tideflow._core import Tensor, arrays, convert_to_tensor
from tideflow.dtypes import DType

if TYPE_CHECKING:
    from tideflow.types import TensorLike

_F = TypeVar("_F", bound=Callable[..., Any])

_WIDTHS = ("bool", "uint8", "int32", "int64", "float32", "float64", "string")


def widest(*types: DType | type[float]) -> DType:
    """Python's `int` and `float` widen only what is not of their kind already."""
    kinds = [kind for kind in types if isinstance(kind, DType)]
    result = max(kinds, key=lambda dtype: _WIDTHS.index(dtype.name), default=dtypes.bool)
    if any(kind is float for kind in types) and not result.is_floating:
        return dtypes.float32
    return dtypes.int32 if result.is_bool and any(kind is int for kind in types) else result


def promoted(*values: TensorLike) -> list[Tensor]:
    """Tensors of one dtype."""
    given: list[Any] = [x if type(x) in (int, float) else convert_to_tensor(x) for x in values]
    dtype = widest(*(x.dtype if isinstance(x, Tensor) else type(x) for x in given))
    return [
        arrays.cast(x, dtype) if isinstance(x, Tensor) else convert_to_tensor(x, dtype)
        for x in given
    ]


def as_float(x: TensorLike) -> Tensor:
    """int64 gives float64, and narrower dtypes float32."""
    x = convert_to_tensor(x)
    if x.dtype.is_floating:
        return x
    return arrays.cast(x, dtypes.float64 if x.dtype is dtypes.int64 else dtypes.float32)


def as_number(x: TensorLike) -> Tensor:
    x = convert_to_tensor(x)
    return arrays.cast(x, dtypes.int32) if x.dtype.is_bool else x


def as_total(x: TensorLike) -> Tensor:
    """Wide enough to be summed."""
    return promoted(x, convert_to_tensor(0))[0]


def as_bool(x: TensorLike) -> Tensor:
    return arrays.cast(x, dtypes.bool)


def named(name: str, function: _F) -> _F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Keras's `{name}`, which promotes dtypes."
    return function
