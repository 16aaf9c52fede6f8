"""Input functions for data in memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tideflow import _core
from tideflow._absent import explain_absent_names
from tideflow.compat.v1 import data
from tideflow.errors import InvalidArgumentError


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], Any]:
    """An `input_fn` for an array, or a dict of arrays, and their labels.

    With `num_epochs=None` it never ends. `queue_capacity` and `num_threads` are hints with no
    effect.
    """
    if not isinstance(shuffle, bool):
        raise InvalidArgumentError("numpy_input_fn: say whether to `shuffle`, as True or False.")

    def input_fn() -> Any:
        with _core.init_scope():
            rows = _core.data.Dataset.from_tensor_slices(x if y is None else (x, y))
            rows = rows.shuffle(len(rows)) if shuffle else rows
            batches = rows.repeat(num_epochs).batch(batch_size)
        return data.make_one_shot_iterator(batches).get_next()

    return input_fn


explain_absent_names(__name__)
