"""Datasets that may be made of placeholders, and iterators that sessions advance."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from tideflow import _core, dtypes, nest
from tideflow import data as _data
from tideflow._core import Tensor, v1
from tideflow._shapes import TensorShape, TensorSpec
from tideflow.compat.v1._building import is_graph_tensor, mirror
from tideflow.errors import InvalidArgumentError


def _stand_in(tensor: Any) -> Any:
    """Data from which a dataset learns its structure, before a session gives the real values."""
    if tensor.dtype == dtypes.string:
        return np.full([size or 0 for size in tensor.shape or ()], "", object)
    return np.ones([size or 1 for size in tensor.shape or ()], tensor.dtype.as_numpy_dtype)


def _substituted(value: Any, replace: Callable[[Any], Any]) -> Any:
    """Goes through tuples and dicts, and leaves lists of plain data alone."""
    if isinstance(value, Dataset) or is_graph_tensor(value):
        return replace(value)
    if isinstance(value, dict):
        return type(value)((key, _substituted(item, replace)) for key, item in value.items())
    if isinstance(value, tuple) or (isinstance(value, list) and any(map(is_graph_tensor, value))):
        items = [_substituted(item, replace) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return value


class Dataset(v1.Dataset):
    """A `tf.data.Dataset` whose arguments may be tensors of a graph.

    Those get their values when the initializer of an iterator runs.
    """

    def __init__(self, make: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        self._make, self._arguments = make, (args, kwargs)
        self._inputs: list[Any] = []
        _substituted(self._arguments, lambda x: self._inputs.extend(getattr(x, "_inputs", [x])))
        with _core.init_scope():
            super().__init__(self._built([_stand_in(x) for x in self._inputs]))

    def _built(self, values: Sequence[Any]) -> _data.Dataset:
        left = iter(values)

        def replace(given: Any) -> Any:
            if not isinstance(given, Dataset):
                return next(left)
            if not given._inputs:
                return given
            return given._built([next(left) for _ in given._inputs])

        args, kwargs = _substituted(self._arguments, replace)
        dataset: _data.Dataset = self._make(*args, **kwargs)
        return dataset

    @staticmethod
    def from_generator(  # type: ignore[override]
        generator: Any, output_types: Any = None, output_shapes: Any = None, **kwargs: Any
    ) -> Dataset:
        return Dataset(
            _data.Dataset.from_generator, generator, output_types, output_shapes, **kwargs
        )

    def make_one_shot_iterator(self) -> Iterator:
        return make_one_shot_iterator(self)

    def make_initializable_iterator(self) -> Iterator:
        return make_initializable_iterator(self)

    output_types = property(lambda self: get_output_types(self))
    output_shapes = property(lambda self: get_output_shapes(self))


def _recorded(make: Callable[..., Any]) -> Callable[..., Dataset]:
    @functools.wraps(make, updated=())
    def record(*args: Any, **kwargs: Any) -> Dataset:
        return Dataset(make, *args, **kwargs)

    return record


for _name in ("from_tensor_slices", "from_tensors", "range", "zip", "list_files"):
    setattr(Dataset, _name, staticmethod(_recorded(getattr(_data.Dataset, _name))))
for _name in (
    *("map", "filter", "flat_map", "interleave", "shuffle", "batch", "padded_batch", "unbatch"),
    *("window", "repeat", "take", "skip", "shard", "concatenate", "enumerate", "cache", "prefetch"),
):
    setattr(Dataset, _name, _recorded(getattr(_data.Dataset, _name)))

TFRecordDataset = _recorded(_data.TFRecordDataset)
TextLineDataset = _recorded(_data.TextLineDataset)
FixedLengthRecordDataset = _recorded(_data.FixedLengthRecordDataset)


def get_output_types(dataset_or_iterator: Any) -> Any:
    return nest.map_structure(lambda spec: spec.dtype, dataset_or_iterator.element_spec)


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    return nest.map_structure(lambda spec: spec.shape, dataset_or_iterator.element_spec)


def _blanks(types: Any, shapes: Any) -> Any:
    if shapes is None:
        raise InvalidArgumentError("Give `output_shapes` too: every tensor has a known rank.")
    if isinstance(types, dict):
        return {key: _blanks(types[key], shapes[key]) for key in types}
    if isinstance(types, tuple):
        return tuple(_blanks(*pair) for pair in zip(types, shapes, strict=True))
    return v1.blank(TensorSpec(TensorShape(shapes), types))


class Iterator:
    """A place in a dataset, of which each session has its own."""

    def __init__(self, native: v1.Iterator, dataset: _data.Dataset | None = None) -> None:
        self._native = native
        if dataset is not None:
            self.initializer = self.make_initializer(dataset)

    @classmethod
    def from_structure(cls, output_types: Any, output_shapes: Any = None) -> Self:
        """One that has no dataset until the result of `make_initializer` runs."""
        return cls.from_string_handle(None, output_types, output_shapes)

    @classmethod
    def from_string_handle(
        cls, string_handle: Any, output_types: Any, output_shapes: Any = None
    ) -> Self:
        """One that stands for whichever iterator's `string_handle` is fed."""
        return cls(
            v1.Iterator.from_string_handle(string_handle, _blanks(output_types, output_shapes))
        )

    def make_initializer(self, dataset: _data.Dataset) -> Tensor:
        if isinstance(dataset, Dataset) and dataset._inputs:
            return self._native.make_initializer(dataset._inputs, dataset._built)
        return self._native.make_initializer([], lambda values: dataset)

    def get_next(self) -> Any:
        """Each run that needs them takes one element, or raises `OutOfRangeError`."""
        return self._native.get_next()

    def string_handle(self) -> Tensor:
        return self._native.string_handle()

    element_spec = property(lambda self: self._native.element_spec)
    output_types = property(get_output_types)
    output_shapes = property(get_output_shapes)


def make_initializable_iterator(dataset: _data.Dataset) -> Iterator:
    """Its `initializer` starts it again, and takes the feeds that the dataset needs."""
    if not getattr(dataset, "_inputs", None):
        return Iterator(v1.Iterator(dataset), dataset)
    blanks = nest.map_structure(v1.blank, dataset.element_spec)
    return Iterator(v1.Iterator.from_string_handle(None, blanks), dataset)


def make_one_shot_iterator(dataset: _data.Dataset) -> Iterator:
    """One that starts by itself."""
    if getattr(dataset, "_inputs", None):
        raise InvalidArgumentError(
            "The dataset needs tensors of the graph, so use make_initializable_iterator."
        )
    return make_initializable_iterator(dataset)


mirror(__name__, _data, as_ops=False)
