"""Making, converting and rearranging tensors."""

from __future__ import annotations

import builtins
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tideflow import _core, _indexing
from tideflow import dtypes as _dtypes
from tideflow._core import Tensor, arrays, indexing, reductions
from tideflow._core import linalg as _tf_linalg
from tideflow._core import numpy_ops as _numpy_ops
from tideflow.keras.ops._dtypes import as_bool, as_float, promoted

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tideflow.types import DimsLike, DTypeLike, IntsLike, TensorLike


def _listed(value: Any) -> list[Any]:
    is_one = not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0
    return [value] if is_one else list(value)


def _along(x: TensorLike, axis: int | None) -> tuple[Tensor, int]:
    """With no axis, NumPy works on the flattened array."""
    return (ravel(x), 0) if axis is None else (convert_to_tensor(x), axis)


def convert_to_tensor(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Unlike `tf.convert_to_tensor`, it casts."""
    return _core.convert_to_tensor(x) if dtype is None else cast(x, dtype)


array = convert_to_tensor


def convert_to_numpy(x: TensorLike) -> NDArray[Any]:
    """A copy of its values."""
    return np.array(x)


def cast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    """`x` in another dtype."""
    # Python's floats would pass through float32 on their way to float64.
    is_plain = isinstance(x, (float, list, tuple)) and _dtypes.as_dtype(dtype).is_floating
    return arrays.cast(_core.convert_to_tensor(x, dtype) if is_plain else x, dtype)


def is_tensor(x: object) -> bool:
    """Whether `x` is a tensor or a variable."""
    return _core.is_tensor(x)


def dtype(x: TensorLike) -> str:
    """The name of its dtype."""
    return convert_to_tensor(x).dtype.name


def ndim(x: TensorLike) -> int:
    """As NumPy's `ndim`."""
    return convert_to_tensor(x).ndim


def shape(x: TensorLike) -> tuple[Any, ...]:
    """A number for each size that is known, and a scalar tensor for each other."""
    x = convert_to_tensor(x)
    return tuple(arrays.shape(x)[i] if size is None else size for i, size in enumerate(x.shape))


def size(x: TensorLike) -> int | Tensor:
    """A number if it is known."""
    known = convert_to_tensor(x).shape.num_elements()
    return arrays.size(x) if known is None else known


def stop_gradient(variable: TensorLike) -> Tensor:
    """The same value, through which no gradient flows."""
    return arrays.stop_gradient(variable)


def zeros(shape: DimsLike, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `zeros`."""
    return arrays.zeros(shape, dtype or "float32")


def ones(shape: DimsLike, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `ones`."""
    return arrays.ones(shape, dtype or "float32")


def full(shape: DimsLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `full`."""
    return arrays.broadcast_to(cast(fill_value, dtype or "float32"), shape)


def zeros_like(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `zeros_like`."""
    return arrays.zeros_like(x, dtype)


def ones_like(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `ones_like`."""
    return arrays.ones_like(x, dtype)


def full_like(x: TensorLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `full_like`."""
    return full(shape(x), fill_value, dtype or convert_to_tensor(x).dtype)


def arange(
    start: TensorLike,
    stop: TensorLike | None = None,
    step: TensorLike | None = None,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """As NumPy's `arange`."""
    return convert_to_tensor(arrays.range(start, stop, 1 if step is None else step), dtype)


def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Tensor:
    """As NumPy's `linspace`."""
    first, last = (as_float(x) for x in promoted(start, stop))
    values = (
        arrays.linspace(first, last, num)
        if endpoint
        else arrays.linspace(first, last, num + 1)[:-1]
    )
    return convert_to_tensor(arrays.moveaxis(values, 0, axis), dtype)


def eye(N: Any, M: Any = None, k: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `eye`."""
    return triu(tri(N, M, k, dtype), k)


def tri(N: Any, M: Any = None, k: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """As NumPy's `tri`."""
    return tril(ones([N, N if M is None else M], dtype), k)


def tril(x: TensorLike, k: int = 0) -> Tensor:
    """As NumPy's `tril`."""
    return _numpy_ops.tril(x, k)


def triu(x: TensorLike, k: int = 0) -> Tensor:
    """As NumPy's `triu`."""
    return _numpy_ops.triu(x, k)


def diag(x: TensorLike, k: int = 0) -> Tensor:
    """A matrix from a vector, or the diagonal of a matrix."""
    if ndim(x) != 1:
        return diagonal(x, k)
    above, below = max(k, 0), max(-k, 0)
    return arrays.pad(_tf_linalg.diag(x), [[below, above], [above, below]])


def diagonal(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The two axes become one last axis."""
    axes = range(ndim(x))
    pair = [axes[axis1], axes[axis2]]
    matrices = arrays.transpose(x, [*(axis for axis in axes if axis not in pair), *pair])
    return _tf_linalg.diag_part(matrices[..., max(-offset, 0) :, max(offset, 0) :])


def meshgrid(*x: TensorLike, indexing: str = "xy") -> list[Tensor]:
    """As NumPy's `meshgrid`."""
    return _tf_linalg.meshgrid(*x, indexing=indexing)


def reshape(x: TensorLike, newshape: DimsLike) -> Tensor:
    """As NumPy's `reshape`."""
    return arrays.reshape(x, newshape)


def ravel(x: TensorLike) -> Tensor:
    """As NumPy's `ravel`."""
    return arrays.reshape(x, [-1])


def expand_dims(x: TensorLike, axis: IntsLike) -> Tensor:
    """As NumPy's `expand_dims`."""
    result, axes = convert_to_tensor(x), _listed(axis)
    rank = result.ndim + len(axes)
    for position in sorted(a + rank if -rank <= a < 0 else a for a in axes):
        result = arrays.expand_dims(result, position)
    return result


def squeeze(x: TensorLike, axis: IntsLike | None = None) -> Tensor:
    """As NumPy's `squeeze`."""
    return arrays.squeeze(x, axis)


def transpose(x: TensorLike, axes: IntsLike | None = None) -> Tensor:
    """As NumPy's `transpose`."""
    return arrays.transpose(x, axes)


def moveaxis(x: TensorLike, source: int, destination: int) -> Tensor:
    """As NumPy's `moveaxis`."""
    return arrays.moveaxis(x, source, destination)


def swapaxes(x: TensorLike, axis1: int, axis2: int) -> Tensor:
    """As NumPy's `swapaxes`."""
    order = list(range(ndim(x)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return arrays.transpose(x, order)


def broadcast_to(x: TensorLike, shape: DimsLike) -> Tensor:
    """As NumPy's `broadcast_to`."""
    return arrays.broadcast_to(x, shape)


def concatenate(xs: Iterable[TensorLike], axis: int = 0) -> Tensor:
    """As NumPy's `concatenate`."""
    return arrays.concat(promoted(*xs), axis)


def stack(x: Iterable[TensorLike], axis: int = 0) -> Tensor:
    """As NumPy's `stack`."""
    return arrays.stack(promoted(*x), axis)


def hstack(xs: Iterable[TensorLike]) -> Tensor:
    """As NumPy's `hstack`."""
    parts = promoted(*xs)
    return arrays.concat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(xs: Iterable[TensorLike]) -> Tensor:
    """As NumPy's `vstack`."""
    return concatenate(expand_dims(x, range(2 - ndim(x))) for x in xs)


def unstack(x: TensorLike, num: int | None = None, axis: int = 0) -> list[Tensor]:
    """As NumPy's `unstack`."""
    return arrays.unstack(x, num, axis)


def split(x: TensorLike, indices_or_sections: IntsLike, axis: int = 0) -> list[Tensor]:
    """Into a number of equal parts, or at a list of positions."""
    if isinstance(indices_or_sections, (int, np.integer)):
        return arrays.split(x, indices_or_sections, axis)
    x = convert_to_tensor(x)
    before = [builtins.slice(None)] * range(x.ndim)[axis]
    bounds = itertools.pairwise([None, *_listed(indices_or_sections), None])
    return [x[(*before, builtins.slice(*pair))] for pair in bounds]


def tile(x: TensorLike, repeats: DimsLike) -> Tensor:
    """As NumPy's `tile`."""
    counts = _listed(repeats)
    x = expand_dims(x, range(len(counts) - ndim(x)))
    return arrays.tile(x, [1] * (x.ndim - len(counts)) + counts)


def repeat(x: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    """As NumPy's `repeat`."""
    return arrays.repeat(x, repeats, axis)


def flip(x: TensorLike, axis: IntsLike | None = None) -> Tensor:
    """As NumPy's `flip`."""
    return arrays.reverse(x, range(ndim(x)) if axis is None else axis)


def roll(x: TensorLike, shift: Any, axis: Any = None) -> Tensor:
    """As NumPy's `roll`."""
    if axis is None:
        return reshape(arrays.roll(ravel(x), shift, 0), shape(x))
    return arrays.roll(x, shift, axis)


def pad(
    x: TensorLike, pad_width: Any, mode: str = "constant", constant_values: TensorLike | None = None
) -> Tensor:
    """`pad_width` is a number, a pair, or a pair for each axis."""
    widths = _listed(pad_width)
    if len(_listed(widths[0])) == 1:
        widths = [[widths[0], widths[-1]]]
    widths = widths * ndim(x) if len(widths) == 1 else widths
    return arrays.pad(x, widths, mode.upper(), constant_values)


def slice(inputs: TensorLike, start_indices: DimsLike, shape: DimsLike) -> Tensor:
    """The block of this shape that begins at `start_indices`."""
    return arrays.slice(inputs, start_indices, shape)


def where(condition: TensorLike, x1: TensorLike | None = None, x2: TensorLike | None = None) -> Any:
    """With only a condition, a vector of its positions for each axis."""
    if x1 is None or x2 is None:
        return unstack(cast(indexing.where(condition, x1, x2), "int32"), axis=1)
    chosen, other = promoted(x1, x2)
    return indexing.where(as_bool(condition), chosen, other)


def take(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor:
    """As NumPy's `take`."""
    x, axis = _along(x, axis)
    positions = convert_to_tensor(indices)
    from_end = positions + cast(shape(x)[axis], positions.dtype)
    return indexing.gather(x, indexing.where(positions < 0, from_end, positions), axis=axis)


def take_along_axis(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor:
    """As NumPy's `take_along_axis`."""
    x, axis = _along(x, axis)
    return indexing.take_along_axis(x, indices, axis)


def scatter(indices: TensorLike, values: TensorLike, shape: DimsLike) -> Tensor:
    """Zeros of this shape, with `values` added at `indices`."""
    return indexing.scatter_nd(indices, values, shape)


def scatter_update(inputs: TensorLike, indices: TensorLike, updates: TensorLike) -> Tensor:
    """`inputs`, with `updates` in place of what lies at `indices`."""
    return indexing.tensor_scatter_nd_update(inputs, indices, updates)


def segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike | None = None
) -> Tensor:
    """For each id, the sum of the rows that have it."""
    count = reductions.reduce_max(segment_ids) + 1 if num_segments is None else num_segments
    return reductions.unsorted_segment_sum(data, segment_ids, count)


def sort(x: TensorLike, axis: int | None = -1) -> Tensor:
    """As NumPy's `sort`."""
    return indexing.sort(*_along(x, axis))


def argsort(x: TensorLike, axis: int | None = -1) -> Tensor:
    """As NumPy's `argsort`."""
    return indexing.argsort(*_along(x, axis))


def top_k(x: TensorLike, k: int, sorted: bool = True) -> Sequence[Tensor]:
    """The values and their positions."""
    return _indexing.top_k(x, k, sorted)
