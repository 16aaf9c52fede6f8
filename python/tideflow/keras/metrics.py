"""Metrics: figures that are gathered over batches."""

from __future__ import annotations

from typing import Any

from tideflow._core import metrics as _native
from tideflow._core.metrics import *
from tideflow.keras._loss_functions import *
from tideflow.keras._serialization import deserializer, serialize_keras_object
from tideflow.keras._serialization import resolve as _resolve

# That loss is minus the cosine, which as a metric would mislead.
del globals()["cosine_similarity"]

serialize = serialize_keras_object
deserialize = deserializer("metrics")


def get(identifier: Any) -> Any:
    """From a name, a class or a config. Outside `compile`, "accuracy" means `Accuracy`."""
    if isinstance(identifier, str):
        is_plain = identifier.lower() in ("accuracy", "acc")
        identifier = getattr(_native, "Accuracy" if is_plain else _native._class_named(identifier))
    return _resolve(identifier, "metrics")
