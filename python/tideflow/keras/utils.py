"""Seeding, preparing arrays, and names that Keras also keeps here."""

from __future__ import annotations

import random
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tideflow._core import is_tensor, layers, linalg, math
from tideflow._core.callbacks import Progbar as Progbar
from tideflow._core.random import set_seed
from tideflow.errors import InvalidArgumentError
from tideflow.keras import ops
from tideflow.keras._array_datasets import split_dataset as split_dataset
from tideflow.keras._array_datasets import (
    timeseries_dataset_from_array as timeseries_dataset_from_array,
)
from tideflow.keras._image_folder import (
    image_dataset_from_directory as image_dataset_from_directory,
)
from tideflow.keras._training import PyDataset as PyDataset
from tideflow.keras._training import Sequence as Sequence
from tideflow.keras._training import pack_x_y_sample_weight as pack_x_y_sample_weight
from tideflow.keras._training import unpack_x_y_sample_weight as unpack_x_y_sample_weight
from tideflow.keras.backend import clear_session as clear_session
from tideflow.keras.saving import CustomObjectScope as CustomObjectScope
from tideflow.keras.saving import custom_object_scope as custom_object_scope
from tideflow.keras.saving import deserialize_keras_object as deserialize_keras_object
from tideflow.keras.saving import get_custom_objects as get_custom_objects
from tideflow.keras.saving import register_keras_serializable as register_keras_serializable
from tideflow.keras.saving import serialize_keras_object as serialize_keras_object

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


def set_random_seed(seed: int) -> None:
    """Seeds Python's, NumPy's and Tideflow's default generators."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    set_seed(seed)


def to_categorical(x: Any, num_classes: int | None = None) -> Any:
    """One-hot rows for class numbers: float32 for a tensor, and otherwise a float64 array."""
    if is_tensor(x):
        return layers._to_categorical(x, num_classes, "float32")
    return np.array(layers._to_categorical(np.asarray(x, np.int64), num_classes or None, "float64"))


def normalize(x: Any, axis: int | None = -1, order: int = 2) -> Any:
    """Scales to norm 1 along `axis`. Zero stays zero, and an array gives an array."""
    if not isinstance(x, np.ndarray):
        return ops.normalize(x, axis, order)
    values = ops.convert_to_tensor(x if x.dtype == np.float32 else x.astype(np.float64))
    return np.array(math.divide_no_nan(values, linalg.norm(values, order, axis, keepdims=True)))


def pad_sequences(
    sequences: Iterable[Any],
    maxlen: int | None = None,
    dtype: DTypeLike = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> NDArray[Any]:
    """An array [sequences, maxlen, ...]. `padding` and `truncating` are "pre" or "post"."""
    rows = [np.asarray(sequence, dtype) for sequence in sequences]
    step = next((row.shape[1:] for row in rows if row.size), ())
    for index, row in enumerate(rows):
        if row.ndim == 0 or (len(row) > 0 and row.shape[1:] != step):
            raise InvalidArgumentError(
                f"pad_sequences: item {index} has the shape {row.shape}, so it is no sequence "
                f"of steps shaped {step}."
            )
    positions = layers._padded_positions(
        [len(row) for row in rows], maxlen=maxlen, padding=padding, truncating=truncating
    )
    steps = np.concatenate([np.full((1, *step), value, dtype), *(row for row in rows if len(row))])
    padded: NDArray[Any] = steps[np.asarray(positions)]
    return padded
