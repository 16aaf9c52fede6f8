"""Datasets of windows over arrays, and of parts of other datasets."""

from __future__ import annotations

from typing import Any

import numpy as np

from tideflow import _core, nest
from tideflow._core import arrays, indexing
from tideflow._core.data import Dataset
from tideflow.errors import InvalidArgumentError


def timeseries_dataset_from_array(
    data: Any,
    targets: Any,
    sequence_length: int,
    sequence_stride: int = 1,
    sampling_rate: int = 1,
    batch_size: int | None = 128,
    shuffle: bool = False,
    seed: int | None = None,
    start_index: int | None = None,
    end_index: int | None = None,
) -> Dataset:
    """Sliding windows over the rows of `data`, each with the row of `targets` at which it starts.

    A window takes every `sampling_rate`-th row, and the next starts `sequence_stride` rows later.
    """
    start, end = start_index or 0, len(data) if end_index is None else end_index
    if (
        not 0 <= start < end <= len(data)
        or min(sequence_length, sequence_stride, sampling_rate) < 1
    ):
        raise InvalidArgumentError(
            f"timeseries_dataset_from_array needs indices within the {len(data)} rows, and a "
            "positive length, stride and sampling rate."
        )
    count = end - start - (sequence_length - 1) * sampling_rate
    count = count if targets is None else min(count, len(targets))
    starts = Dataset.range(start, start + count, sequence_stride)
    if shuffle:
        starts = starts.shuffle(max(len(starts), 1), seed)
    if batch_size is not None:
        starts = starts.batch(batch_size)
    offsets = np.arange(sequence_length) * sampling_rate
    rows = _core.convert_to_tensor(np.asarray(data))
    labels = None if targets is None else _core.convert_to_tensor(np.asarray(targets))

    def window(first: Any) -> Any:
        inputs = indexing.gather(rows, arrays.expand_dims(first, -1) + offsets)
        return inputs if labels is None else (inputs, indexing.gather(labels, first))

    return starts.map(window)


def _count(size: float, total: int) -> int:
    return round(size * total) if isinstance(size, float) else size


def split_dataset(
    dataset: Any,
    left_size: float | None = None,
    right_size: float | None = None,
    shuffle: bool = False,
    seed: int | None = None,
) -> tuple[Dataset, Dataset]:
    """The first and the last elements of a dataset, or rows of arrays, in memory.

    Each size is a share or a count. One that is left out takes the rest.
    """
    if not isinstance(dataset, Dataset):
        parts = tuple(dataset) if nest.is_nested(dataset) else dataset
        dataset = Dataset.from_tensor_slices(parts)
    dataset = dataset.cache()
    total = sum(1 for _ in dataset)
    left = total - _count(right_size or 0, total) if left_size is None else _count(left_size, total)
    right = total - left if right_size is None else _count(right_size, total)
    if min(left, right) < 1 or left + right > total:
        raise InvalidArgumentError(f"{total} elements cannot be split into {left} and {right}.")
    if shuffle:
        dataset = dataset.shuffle(total, seed, reshuffle_each_iteration=False)
    return dataset.take(left), dataset.skip(total - right)
