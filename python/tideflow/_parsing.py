"""From serialized `Example` messages to tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tideflow._core import Tensor
from tideflow._core.io import _parse_example
from tideflow.sparse import SparseTensor
from tideflow.types import DTypeLike, ShapeLike, TensorLike


class FixedLenFeature(NamedTuple):
    """As many values as `shape` has. Without a default, the feature is required."""

    shape: ShapeLike
    dtype: DTypeLike
    default_value: TensorLike | None = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of blocks of `shape`. A batch is padded with `default_value`."""

    shape: ShapeLike
    dtype: DTypeLike
    allow_missing: bool = False
    default_value: TensorLike | None = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a `SparseTensor`."""

    dtype: DTypeLike


_Features = Mapping[str, FixedLenFeature | FixedLenSequenceFeature | VarLenFeature]


def parse_example(
    serialized: TensorLike, features: _Features, example_names: Any = None, name: str | None = None
) -> dict[str, Tensor | SparseTensor]:
    """Parses one `Example`, or a vector of them as a batch, into a dict with the same keys."""
    if example_names is not None:
        raise ValueError("Tideflow supports only the default value of `example_names`.")
    parsed = _parse_example(serialized, dict(features), name)
    return {
        key: SparseTensor(*value) if isinstance(features[key], VarLenFeature) else value
        for key, value in parsed.items()
    }


def parse_single_example(
    serialized: TensorLike, features: _Features, example_names: Any = None, name: str | None = None
) -> dict[str, Tensor | SparseTensor]:
    """Parses one `Example`."""
    return parse_example(serialized, features, example_names, name)
