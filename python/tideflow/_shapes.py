"""What is known of a tensor without its data."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from tideflow import dtypes
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike


class TensorShape(Sequence[Any]):
    """The sizes of a tensor's axes. One that is unknown while tracing is None.

    Every tensor has a known rank, so `TensorShape(None)` only serves to say "any shape", as a
    loop's shape invariant or an array's element shape.
    """

    __slots__ = ("_known",)

    def __init__(self, dims: ShapeLike | None) -> None:
        self._known: tuple[int | None, ...] | None = None
        if dims is None or (isinstance(dims, TensorShape) and dims._known is None):
            return
        sizes: Any = [dims] if isinstance(dims, int) else dims
        self._known = tuple(None if size is None else operator.index(size) for size in sizes)
        if any(size is not None and size < 0 for size in self._known):
            raise InvalidArgumentError(f"{self} has a negative size. An unknown one is None.")

    @property
    def _sizes(self) -> tuple[int | None, ...]:
        if self._known is None:
            raise InvalidArgumentError("the rank must be known. Give None for each unknown size.")
        return self._known

    @property
    def rank(self) -> Any:
        return None if self._known is None else len(self._known)

    ndims = rank

    def as_list(self) -> list[Any]:
        return list(self._sizes)

    def is_fully_defined(self) -> bool:
        return self._known is not None and None not in self._known

    def num_elements(self) -> int | None:
        return math.prod(self) if self.is_fully_defined() else None

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Whether both could be the same shape once every size is known."""
        sizes = TensorShape(other)
        if self.rank is None or sizes.rank is None:
            return True
        return len(self) == len(sizes) and all(
            a is None or b is None or a == b for a, b in zip(self, sizes, strict=True)
        )

    def concatenate(self, other: ShapeLike) -> TensorShape:
        return TensorShape([*self, *TensorShape(other)])

    __add__ = concatenate

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return TensorShape(other) + self

    @overload
    def __getitem__(self, key: int) -> Any: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> Any:
        return TensorShape(self._sizes[key]) if isinstance(key, slice) else self._sizes[key]

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sizes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (TensorShape, list, tuple)):
            return NotImplemented
        return self._known == (other._known if isinstance(other, TensorShape) else tuple(other))

    def __hash__(self) -> int:
        return hash(self._known)

    def __repr__(self) -> str:
        return f"TensorShape({None if self._known is None else self.as_list()})"

    def __str__(self) -> str:
        return "<unknown>" if self._known is None else str(self._known)


class TensorSpec:
    """A shape and a dtype, as in the `input_signature` of `tf.function`."""

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None
    ) -> None:
        self.shape = TensorShape(TensorShape(shape).as_list())
        self.dtype = dtypes.as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        return self.dtype == spec_or_tensor.dtype and self.shape.is_compatible_with(
            spec_or_tensor.shape
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
