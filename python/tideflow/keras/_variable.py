"""Keras's way to make a variable."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from tideflow import _core
from tideflow.errors import InvalidArgumentError
from tideflow.keras import initializers

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike


def Variable(
    initializer: Any,
    shape: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    trainable: bool = True,
    *,
    name: str | None = None,
) -> _core.Variable:
    """A `tf.Variable` from a value, or from an initializer and a `shape`."""
    value = initializer
    if isinstance(initializer, str) or callable(initializer):
        if shape is None:
            raise InvalidArgumentError("A variable that is made by an initializer needs a `shape`.")
        make: Any = initializers.get(initializer)
        value = functools.partial(make, shape, dtype=dtype or "float32")
    variable = _core.Variable(value, trainable, name=name, dtype=dtype, shape=shape)
    del vars(variable)["_name_ending"]
    return variable
