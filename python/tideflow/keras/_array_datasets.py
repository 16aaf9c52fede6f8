"""Datasets of windows over arrays, and of parts of other datasets."""

from __future__ import annotations

from typing import Any

import numpy as np

from tideflow import nest
from tideflow._core.data import Dataset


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
    rows, labels = np.asarray(data), None if targets is None else np.asarray(targets)
    steps = sequence_length, sequence_stride, sampling_rate
    return Dataset._timeseries(
        rows, labels, *steps, batch_size, shuffle, seed, start_index, end_index
    )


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
    halves: tuple[Dataset, Dataset] = dataset._split(left_size, right_size, shuffle, seed)
    return halves
