"""Random draws. An integer seed gives the same values at every call, a `SeedGenerator` its next
ones, and no seed those of the current stream."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from tideflow._core import Tensor, arrays, convert_to_tensor
from tideflow._core import random as _draws
from tideflow._core.layers import _SeedGenerator

if TYPE_CHECKING:
    from tideflow.types import DimsLike, DTypeLike, TensorLike


class SeedGenerator(_SeedGenerator):
    """A random stream for a layer to keep. It is checkpointed, but is not among the weights."""


Seed: TypeAlias = int | SeedGenerator | None


def _key(seed: Seed) -> Any:
    if seed is None:
        return _draws.uniform([2], 0, 2**62, "int64")
    return seed.next() if isinstance(seed, SeedGenerator) else convert_to_tensor([seed, 0], "int64")


def normal(
    shape: DimsLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Draws from a normal distribution."""
    return _draws.stateless_normal(shape, _key(seed), mean, stddev, dtype or "float32")


def truncated_normal(
    shape: DimsLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Normal draws within two standard deviations of the mean."""
    return _draws.stateless_truncated_normal(shape, _key(seed), mean, stddev, dtype or "float32")


def uniform(
    shape: DimsLike,
    minval: TensorLike = 0.0,
    maxval: TensorLike = 1.0,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Draws from [minval, maxval)."""
    return _draws.stateless_uniform(shape, _key(seed), minval, maxval, dtype or "float32")


def randint(
    shape: DimsLike,
    minval: TensorLike,
    maxval: TensorLike,
    dtype: DTypeLike = "int32",
    seed: Seed = None,
) -> Tensor:
    """`maxval` is excluded."""
    return _draws.stateless_uniform(shape, _key(seed), minval, maxval, dtype)


def categorical(
    logits: TensorLike, num_samples: int, dtype: DTypeLike = "int32", seed: Seed = None
) -> Tensor:
    """`num_samples` classes for each row of `logits`."""
    return _draws.stateless_categorical(logits, num_samples, _key(seed), dtype)


def dropout(
    inputs: TensorLike, rate: TensorLike, noise_shape: Any = None, seed: Seed = None
) -> Tensor:
    """A None in `noise_shape` stands for the input's size."""
    if noise_shape is not None:
        sizes, given = arrays.shape(inputs), list(noise_shape)
        noise_shape = [sizes[i - len(given)] if n is None else n for i, n in enumerate(given)]
    return _draws.stateless_dropout(inputs, rate, _key(seed), noise_shape=noise_shape)


def shuffle(x: TensorLike, axis: int = 0, seed: Seed = None) -> Tensor:
    """`x` in a random order along `axis`."""
    rows = _draws.stateless_shuffle(arrays.moveaxis(x, axis, 0), _key(seed))
    return arrays.moveaxis(rows, 0, axis)
