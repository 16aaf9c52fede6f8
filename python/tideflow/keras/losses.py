"""Losses: classes that reduce a batch to a number, and functions that give one for each example."""

from __future__ import annotations

from typing import Any

from tideflow._core import losses as _native
from tideflow._core.losses import *
from tideflow.keras import _loss_functions
from tideflow.keras._loss_functions import *
from tideflow.keras._serialization import deserializer, serialize_keras_object
from tideflow.keras._serialization import resolve as _resolve


class Reduction:
    """Names for the values of `reduction`."""

    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = "sum_over_batch_size"


serialize = serialize_keras_object
deserialize = deserializer("losses")


def get(identifier: Any) -> Any:
    """From a name, a class or a config. As in Keras, "mse" gives a function."""
    if isinstance(identifier, str):
        name = {"bce": "binary_crossentropy"}.get(identifier.lower(), identifier)
        function = getattr(_loss_functions, name, None)
        is_function = getattr(function, "__module__", None) == _loss_functions.__name__
        identifier = function if is_function else getattr(_native, _native._class_named(name))
    return _resolve(identifier, "losses")
