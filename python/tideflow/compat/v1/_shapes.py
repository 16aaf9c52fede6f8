"""Shapes whose sizes have a `value`, as TensorFlow 1's did."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

from tideflow._core import v1
from tideflow._shapes import Dimension as Dimension
from tideflow._shapes import TensorShape

_thread = threading.local()


def disable_v2_behavior() -> None:
    """`disable_eager_execution`. An unknown size is then a `Dimension` too, and not None."""
    v1.disable_eager_execution()
    _thread.has_old_shapes = True


def enable_v2_behavior() -> None:
    v1.enable_eager_execution()
    _thread.has_old_shapes = False


def dimension_value(dimension: Any) -> int | None:
    """A size as a plain number, or None."""
    size: int | None = getattr(dimension, "value", dimension)
    return size


class _KnownSize(int):
    value = property(int)


class GraphShape(TensorShape):
    """That of a tensor or a variable in a graph."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        size = super().__getitem__(key)
        if isinstance(key, slice):
            return GraphShape(size)
        if size is None:
            return Dimension(None) if getattr(_thread, "has_old_shapes", False) else None
        return _KnownSize(size)

    def __iter__(self) -> Iterator[Any]:
        return (None if size is None else _KnownSize(size) for size in super().__iter__())
