"""Rules that update variables from their gradients."""

from __future__ import annotations

from typing import Any

from tideflow._core import optimizers as _native
from tideflow._core.optimizers import *
from tideflow.errors import DTypeError
from tideflow.keras._serialization import deserializer, is_serialized, serialize_keras_object
from tideflow.keras.optimizers import schedules as schedules

serialize = serialize_keras_object
deserialize = deserializer("optimizers")


def get(identifier: Any) -> _native.Optimizer | None:
    """From a name, a class or a config. An optimizer, or None, is returned as it is."""
    if isinstance(identifier, str):
        identifier = getattr(_native, _native._class_name(identifier))
    elif is_serialized(identifier):
        identifier = deserialize(identifier)
    found = identifier() if isinstance(identifier, type) else identifier
    if found is None or isinstance(found, _native.Optimizer):
        return found
    raise DTypeError(f"{identifier!r} is not an optimizer, nor the name of one.")
