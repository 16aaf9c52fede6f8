"""The forms in which Python programs hand data to `fit`, and the older ways to write a step."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from tideflow import nest
from tideflow.autograph._conversion import converted
from tideflow.errors import InvalidArgumentError


class PyDataset:
    """Batches that are made on request. A subclass defines `__getitem__` and `__len__`.

    A batch is `x`, `(x, y)` or `(x, y, sample_weight)`. The arguments are hints with no effect:
    batches are made on the thread that trains.
    """

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        self.workers = workers
        self.use_multiprocessing = use_multiprocessing
        self.max_queue_size = max_queue_size

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `__getitem__`.")

    def __iter__(self) -> Iterator[Any]:
        count = self.num_batches
        for index in itertools.count() if count is None else range(count):
            yield self[index]

    @property
    def num_batches(self) -> int | None:
        """By default `len(self)`. None means that there is no end."""
        if not isinstance(self, Sized):
            raise NotImplementedError(
                f"{type(self).__name__} must define `__len__` or `num_batches`."
            )
        return len(self)

    def on_epoch_begin(self) -> None:
        """Runs before each epoch."""

    def on_epoch_end(self) -> None:
        """Runs after each epoch."""


Sequence = PyDataset


def unpack_x_y_sample_weight(data: Any) -> tuple[Any, Any, Any]:
    """The three parts of a batch, with None for those that it lacks."""
    if not isinstance(data, (tuple, list)):
        return data, None, None
    if not 1 <= len(data) <= 3:
        raise InvalidArgumentError(
            f"A batch must be x, (x,), (x, y) or (x, y, sample_weight), but has {len(data)} parts."
        )
    parts = [*data, None, None]
    return parts[0], parts[1], parts[2]


def pack_x_y_sample_weight(x: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """The shortest form that `unpack_x_y_sample_weight` reads back."""
    if sample_weight is not None:
        return x, y, sample_weight
    if y is not None:
        return x, y
    return (x,) if isinstance(x, (tuple, list)) else x


def as_array(value: Any) -> Any:
    """An array of a dtype that tensors have, from a list of numbers or anything like an array."""
    array = np.asarray(value)
    if type(value).__name__ == "Series":  # Keras reads a pandas column as one feature.
        array = array[:, np.newaxis]
    if array.dtype == object and not any(isinstance(item, (str, bytes)) for item in array.flat):
        return array.astype(np.float64)  # A table with columns of several dtypes.
    if array.dtype.kind in "iu" and array.dtype not in (np.uint8, np.int32, np.int64):
        return array.astype(np.int32 if array.itemsize < 4 else np.int64)
    return array


def as_numpy(outputs: Any) -> Any:
    return nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, outputs)


def sorted_by_key(logs: dict[str, Any]) -> dict[str, Any]:
    return {name: logs[name] for name in sorted(logs)}


def call_compute_loss(model: Any, parts: tuple[Any, ...], training: bool) -> Any:
    """An override gets `training` only if it takes it."""
    arguments = dict(zip(("x", "y", "y_pred", "sample_weight"), parts, strict=True))
    if "training" in inspect.signature(model.compute_loss).parameters:
        arguments["training"] = training
    return converted(model.compute_loss)(**arguments)


class CompiledArguments:
    """Keeps alive the functions that one `compile` was given, until the next."""


class OlderCompiledMetrics:
    """`model.compiled_metrics`, for steps that were written for Keras 2."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def update_state(self, y: Any, y_pred: Any, sample_weight: Any = None) -> None:
        self._model.compute_metrics(None, y, y_pred, sample_weight)
