"""What a `for` statement can loop over in a graph."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tideflow import _core, dtypes
from tideflow._core import Tensor, arrays, math
from tideflow.autograph._conversion import converted
from tideflow.errors import DTypeError


class Counting(NamedTuple):
    """A loop that counts, which is the fast kind. `item` gives what the body sees at each count."""

    start: Tensor
    limit: Tensor
    stride: int = 1
    item: Callable[[Tensor], Any] = lambda count: count

    def goes_on(self, count: Tensor) -> Tensor:
        return count < self.limit if self.stride > 0 else count > self.limit


def rows_of(*tensors: Any) -> Counting:
    """Tuples of their rows, as far as the shortest goes."""
    values = [_core.convert_to_tensor(tensor) for tensor in tensors]
    if any(value.ndim == 0 for value in values):
        raise DTypeError("`for` cannot loop over a scalar tensor. To count, use tf.range.")
    length = functools.reduce(math.minimum, [arrays.shape(value)[0] for value in values])
    return Counting(_core.constant(0), length, 1, lambda i: tuple(value[i] for value in values))


def _tensor_range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = None
) -> Any:
    """`tf.range`, which for integers needs no tensor of all the counts."""
    bounds = [_core.convert_to_tensor(x) for x in ((0, start) if limit is None else (start, limit))]
    found = {bound.dtype for bound in bounds}
    wanted = dtypes.as_dtype(dtype or (dtypes.int64 if dtypes.int64 in found else dtypes.int32))
    is_whole = found | {wanted} <= {dtypes.int32, dtypes.int64}
    has_stride = isinstance(delta, (int, np.integer)) and delta != 0
    if not (is_whole and has_stride) or any(bound.ndim > 0 for bound in bounds):
        return arrays.range(start, limit, delta, dtype, name)
    return Counting(arrays.cast(bounds[0], wanted), arrays.cast(bounds[1], wanted), int(delta))


def _python_range(*args: Any) -> Any:
    return _tensor_range(*args) if any(map(_core.is_tensor, args)) else range(*args)


def _has_unknown_length(value: Any) -> bool:
    return isinstance(value, Tensor) and value.shape[:1] == [None]


def _enumerated(iterable: Any, start: Any = 0) -> Any:
    if not _has_unknown_length(iterable):
        return converted(enumerate)(iterable, start)
    return rows_of(iterable)._replace(item=lambda i: (i + start, iterable[i]))


def _zipped(*iterables: Any, strict: bool = False) -> Any:
    if strict or not (
        all(map(_core.is_tensor, iterables)) and any(map(_has_unknown_length, iterables))
    ):
        return converted(zip)(*iterables, strict=strict)
    return rows_of(*iterables)


def looped(callee: Any) -> Any:
    """As `converted`, for a call whose result only a `for` statement sees."""
    if not _core.executing_eagerly():
        for original, replacement in (
            (arrays.range, _tensor_range),
            (range, _python_range),
            (enumerate, _enumerated),
            (zip, _zipped),
        ):
            if callee is original:
                return replacement
    return converted(callee)
