"""Picking elements by position, where TensorFlow has forms of its own for arguments or results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow import _core, dtypes
from tideflow._core import Tensor, arrays, indexing, reductions
from tideflow._results import TopK, Unique
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike


def unique(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct elements of a vector as they first appear, and where each is among them."""
    return Unique(*indexing._unique(x, out_idx, name))


def top_k(
    input: TensorLike,
    k: TensorLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> TopK:
    """The `k` largest elements along the last axis, and their positions. They are always sorted."""
    return TopK(*indexing._top_k(input, k, index_type, name))


def strided_slice(
    input_: TensorLike,
    begin: Any,
    end: Any,
    strides: Any = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    shrink_axis_mask: int = 0,
    name: str | None = None,
) -> Tensor:
    """`input_[begin[0]:end[0]:strides[0], ...]`. Bit i of a mask drops that bound or that axis."""
    key = [
        begin[i]
        if shrink_axis_mask >> i & 1
        else slice(
            None if begin_mask >> i & 1 else begin[i],
            None if end_mask >> i & 1 else end[i],
            None if strides is None else strides[i],
        )
        for i in range(len(begin))
    ]
    return arrays.identity(_core.convert_to_tensor(input_)[tuple(key)], name)


class _MatchesSparseGradients(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        if isinstance(instance, Tensor):
            return hasattr(instance, "indices")
        return super().__instancecheck__(instance)


class IndexedSlices(metaclass=_MatchesSparseGradients):
    """Rows of a larger tensor that is otherwise zero.

    The gradient of `tf.gather` counts as an instance, and is also an ordinary tensor.
    """

    def __init__(
        self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike | None = None
    ) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    def __tf_tensor__(self) -> Tensor:
        if self.dense_shape is None:
            raise InvalidArgumentError("IndexedSlices need a dense_shape to become a tensor.")
        rows = _core.convert_to_tensor(self.dense_shape)[0]
        return reductions.unsorted_segment_sum(self.values, self.indices, rows)
