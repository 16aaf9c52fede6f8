"""The activation functions that layers accept by name."""

from collections.abc import Callable
from typing import Any

from tideflow._core import activations as _native
from tideflow._core.activations import *
from tideflow.errors import InvalidArgumentError
from tideflow.keras._serialization import deserializer, is_serialized, serialize_keras_object

serialize = serialize_keras_object
deserialize = deserializer("activations")


def get(identifier: Any) -> Callable[..., Any]:
    """The function of this name. A function is returned as it is, and None gives `linear`."""
    if identifier is None:
        return _native.linear
    if is_serialized(identifier):
        identifier = deserialize(identifier)
    function: Callable[..., Any] | None = (
        getattr(_native, identifier, None) if isinstance(identifier, str) else identifier
    )
    if not callable(function):
        raise InvalidArgumentError(f"{identifier!r} is not an activation function or its name.")
    return function
