"""Assertions, and finding where a NaN or an infinity comes from.

In a `tf.function`, an assertion on values runs at every call that reaches it. One on ranks, dtypes
or known sizes raises while the function is traced.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tideflow import _core, dtypes
from tideflow._core import Tensor
from tideflow._core import check_numerics as check_numerics
from tideflow._core import disable_check_numerics as disable_check_numerics
from tideflow._core import enable_check_numerics as enable_check_numerics
from tideflow._core.debugging import *
from tideflow._printing import Assert as Assert
from tideflow.errors import DTypeError, InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike


def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """`x`, unless it has a NaN or an infinity."""
    return check_numerics(x, message, name)


def _size(entry: Any) -> int | str:
    if entry is None or entry is Ellipsis:
        return "." if entry is None else "*"
    if isinstance(entry, str):
        return int(entry) if entry.isdigit() else entry
    return operator.index(entry)


def assert_shapes(
    shapes: Iterable[tuple[Any, Any]] | Mapping[Any, Any],
    data: Sequence[Any] | None = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> None:
    """Checks pairs of a tensor and a shape, such as `[(x, ("N", 3)), (y, ("N",))]`.

    A name stands for the same size wherever it appears. None or "." is any size, and a first `...`
    or "*" any number of axes.
    """
    if data is not None or summarize is not None:
        raise InvalidArgumentError("assert_shapes shows shapes, and no `data`. Give a `message`.")
    pairs = shapes.items() if isinstance(shapes, Mapping) else shapes
    checked = [(tensor, list(map(_size, shape))) for tensor, shape in pairs if shape is not None]
    _core.debugging._assert_shapes(
        [tensor for tensor, _ in checked], [sizes for _, sizes in checked], message or ""
    )


def assert_same_float_dtype(
    tensors: Iterable[Any] | None = None, dtype: DTypeLike | None = None
) -> dtypes.DType:
    """The floating-point dtype that they all share with `dtype`, or float32 if there is none."""
    found = {tensor.dtype for tensor in tensors or () if tensor is not None}
    found |= set() if dtype is None else {dtypes.as_dtype(dtype)}
    if len(found) > 1 or not all(each.is_floating for each in found):
        names = " and ".join(sorted(each.name for each in found))
        raise InvalidArgumentError(f"expected one floating-point dtype, but found {names}.")
    return found.pop() if found else dtypes.float32


def assert_proper_iterable(values: object) -> None:
    """Raises TypeError unless it is iterable, and no tensor, array or string."""
    is_one_value = _core.is_tensor(values) or isinstance(values, (np.ndarray, str, bytes))
    if is_one_value or not isinstance(values, Iterable):
        raise DTypeError(f"expected a list or the like, but got a {type(values).__name__}.")


def is_numeric_tensor(tensor: object) -> bool:
    """Whether it is a tensor of floats or integers."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric


def set_log_device_placement(enabled: bool) -> None:
    """Says once where ops run, since all run in the same place."""
    if enabled:
        print(f"Executing every op in device {Tensor.device}")
