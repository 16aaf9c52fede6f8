"""What is known of a tensor without its data."""

from __future__ import annotations

import functools
import math
import numbers
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from tideflow import dtypes
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike


class Dimension:
    """One of `TensorShape.dims`. Its `value` is the size, or None."""

    def __init__(self, value: int | None) -> None:
        self.value = value

    def __index__(self) -> int:
        if self.value is None:
            raise InvalidArgumentError("the size is unknown.")
        return self.value

    def __eq__(self, other: object) -> bool:
        return self.value == getattr(other, "value", other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"


def _size(given: Any) -> int | None:
    size = given.value if isinstance(given, Dimension) else given
    return None if size is None else operator.index(size)


class TensorShape(Sequence[Any]):
    """The sizes of a tensor's axes. One that is unknown while tracing is None.

    Every tensor has a known rank, so `TensorShape(None)` only serves to say "any shape", as in a
    `TensorSpec` or a loop's shape invariant.
    """

    __slots__ = ("_known",)

    def __init__(self, dims: ShapeLike | None) -> None:
        self._known: tuple[int | None, ...] | None = None
        if dims is None or (isinstance(dims, TensorShape) and dims._known is None):
            return
        sizes: Any = [dims] if isinstance(dims, (numbers.Integral, Dimension)) else dims
        self._known = tuple(map(_size, sizes))
        if any(size is not None and size < 0 for size in self._known):
            raise InvalidArgumentError(f"{self} has a negative size. An unknown one is None.")

    @property
    def _sizes(self) -> tuple[int | None, ...]:
        if self._known is None:
            raise InvalidArgumentError("the rank must be known. Give None for each unknown size.")
        return self._known

    @property
    def rank(self) -> Any:
        """The number of axes, or None."""
        return None if self._known is None else len(self._known)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        """The sizes as objects, or None if the rank is unknown."""
        return None if self._known is None else list(map(Dimension, self._known))

    def as_list(self) -> list[Any]:
        """The sizes. The rank must be known."""
        return list(self._sizes)

    def is_fully_defined(self) -> bool:
        """Whether every size is known."""
        return self._known is not None and None not in self._known

    def num_elements(self) -> int | None:
        """The product of the sizes, or None if one is unknown."""
        return math.prod(self) if self.is_fully_defined() else None

    def is_compatible_with(self, other: ShapeLike | None) -> bool:
        """Whether both could be the same shape once every size is known."""
        sizes = TensorShape(other)
        if self.rank is None or sizes.rank is None:
            return True
        return len(self) == len(sizes) and all(
            a is None or b is None or a == b for a, b in zip(self, sizes, strict=True)
        )

    def is_subtype_of(self, other: TensorShape) -> bool:
        """Whether `other` describes every tensor that this does."""
        return self.most_specific_compatible_shape(other) == other

    def merge_with(self, other: ShapeLike | None) -> TensorShape:
        """All that either knows. They must be compatible."""
        sizes = TensorShape(other)
        self.assert_is_compatible_with(sizes)
        if self.rank is None or sizes.rank is None:
            return sizes if self.rank is None else self
        return TensorShape([b if a is None else a for a, b in zip(self, sizes, strict=True)])

    def most_specific_compatible_shape(self, other: ShapeLike | None) -> TensorShape:
        """Only what both know."""
        sizes = TensorShape(other)
        if self.rank is None or self.rank != sizes.rank:
            return TensorShape(None)
        return TensorShape([a if a == b else None for a, b in zip(self, sizes, strict=True)])

    def most_specific_common_supertype(self, others: Sequence[TensorShape]) -> TensorShape:
        """Only what all know."""
        return functools.reduce(TensorShape.most_specific_compatible_shape, others, self)

    def _require(self, holds: bool, wanted: str) -> TensorShape:
        if not holds:
            raise InvalidArgumentError(f"Shape {self} must {wanted}.")
        return self

    def with_rank(self, rank: int) -> TensorShape:
        """This shape, which must be able to have that rank."""
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """This shape, whose rank must not be lower."""
        return self._require(self.rank is None or self.rank >= rank, f"have rank at least {rank}")

    def with_rank_at_most(self, rank: int) -> TensorShape:
        """This shape, whose rank must not be higher."""
        return self._require(self.rank is None or self.rank <= rank, f"have rank at most {rank}")

    def assert_has_rank(self, rank: int) -> None:
        """Raises ValueError if it has another."""
        self._require(self.rank in (None, rank), f"have rank {rank}")

    def assert_same_rank(self, other: ShapeLike | None) -> None:
        """Raises ValueError if both ranks are known, and differ."""
        if (rank := TensorShape(other).rank) is not None:
            self.assert_has_rank(rank)

    def assert_is_compatible_with(self, other: ShapeLike | None) -> None:
        """Raises ValueError unless `is_compatible_with(other)`."""
        if not self.is_compatible_with(other):
            raise InvalidArgumentError(f"Shapes {self} and {TensorShape(other)} are incompatible.")

    def assert_is_fully_defined(self) -> None:
        """Raises ValueError if a size is unknown."""
        self._require(self.is_fully_defined(), "be fully defined")

    def concatenate(self, other: ShapeLike | None) -> TensorShape:
        """These axes, and then those of `other`."""
        sizes = TensorShape(other)
        return TensorShape(None if None in (self.rank, sizes.rank) else [*self, *sizes])

    __add__ = concatenate

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return TensorShape(other) + self

    @overload
    def __getitem__(self, key: int) -> Any: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> Any:
        if self._known is None:
            return self if isinstance(key, slice) else None
        return TensorShape(self._sizes[key]) if isinstance(key, slice) else self._sizes[key]

    def __bool__(self) -> bool:
        """As in TensorFlow, whether the rank is known."""
        return self._known is not None

    def __tf_tensor__(self) -> Any:
        """An empty list would become floats."""
        return self.as_list() or np.zeros(0, np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self._known,)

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
        self, shape: ShapeLike | None, dtype: DTypeLike = dtypes.float32, name: str | None = None
    ) -> None:
        self.shape = TensorShape(shape)
        self.dtype = dtypes.as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        """The spec of a tensor, a variable or an array."""
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: TensorSpec, name: str | None = None) -> TensorSpec:
        """A copy, with another name if one is given."""
        return cls(spec.shape, spec.dtype, name or spec.name)

    def is_subtype_of(self, other: TensorSpec) -> bool:
        """Whether `other` describes every tensor that this does."""
        return self.dtype == other.dtype and self.shape.is_subtype_of(other.shape)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        """Whether the dtypes are equal, and the shapes compatible."""
        return self.dtype == spec_or_tensor.dtype and self.shape.is_compatible_with(
            spec_or_tensor.shape
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
