"""Whole models in files. The library reads and writes them, and Python makes its own objects."""

from __future__ import annotations

import contextlib
import inspect
import os
from collections.abc import Iterator, Mapping
from typing import Any

from tideflow._core import activations, saved_model
from tideflow._core.models import Model
from tideflow.errors import DTypeError, FailedPreconditionError, InvalidArgumentError
from tideflow.keras._serialization import (
    custom_object_scope,
    custom_objects_in_force,
    deserialize_keras_object,
    revived,
    serialize_keras_object,
    sharing_objects,
)


class _Maker:
    """Makes what a file describes from the stock classes and the custom objects."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)

    def knows(self, name: str) -> bool:
        return name in custom_objects_in_force()

    def make_model(self, described: dict[str, Any]) -> Model:
        with self._naming_the_file(), sharing_objects():
            model = deserialize_keras_object(described)
            if not isinstance(model, Model):
                raise InvalidArgumentError(f"it holds no model, but a {type(model).__name__}.")
            return model

    def compile(self, model: Model, arguments: dict[str, Any]) -> None:
        # A subclass's own `compile` may take other arguments.
        with self._naming_the_file():
            Model.compile(model, **revived(arguments))
        # The library cannot make the variables of a subclass, which its saved state needs.
        if inspect.ismethod(getattr(model.optimizer, "build", None)) and model.trainable_weights:
            model.optimizer.build(model.trainable_weights)

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (
            TypeError,
            ValueError,
            LookupError,
            AttributeError,
            FailedPreconditionError,
        ) as error:
            cause = f"its config lacks {error}." if isinstance(error, KeyError) else error
            kind = DTypeError if isinstance(error, TypeError) else InvalidArgumentError
            raise kind(f'Cannot load the model "{self._path}": {cause}') from error


def describe(instance: Any) -> Any:
    """The serialized form of a function, or of an object whose class the library does not have."""
    if not callable(instance) and not hasattr(instance, "get_config"):
        return None
    if type(instance).__module__.startswith("tideflow._core"):
        return None
    name = getattr(instance, "__name__", "")
    # `tf.nn.relu` is the activation "relu".
    if str(getattr(instance, "__module__", "")).startswith("tideflow._core") and hasattr(
        activations, name
    ):
        return name
    entry = serialize_keras_object(instance)
    # Keras finds its own functions only by their bare names.
    is_stock_function = (
        isinstance(entry, dict) and entry["class_name"] == "function" and entry["module"]
    )
    return entry["config"] if is_stock_function else entry


def load_model(
    filepath: str | os.PathLike[str],
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> Any:
    """The inverse of `model.save`, and of Keras's. No code in the file is run, in either mode.

    A file of Keras's needs `custom_objects` for the classes and functions that it names, unless
    Tideflow wrote it: then it has their graphs too.
    """
    with custom_object_scope(custom_objects):
        return saved_model.load_model(filepath, compile, _Maker(filepath))


def save_model(
    model: Model,
    filepath: str | os.PathLike[str],
    overwrite: bool = True,
    *,
    include_optimizer: bool = True,
    save_format: str | None = None,
) -> None:
    """The same as `model.save`."""
    model.save(filepath, overwrite, include_optimizer=include_optimizer, save_format=save_format)


def save_weights(model: Model, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
    """The same as `model.save_weights`."""
    model.save_weights(filepath, overwrite)


def load_weights(
    model: Model,
    filepath: str | os.PathLike[str],
    skip_mismatch: bool = False,
    *,
    by_name: bool = False,
) -> None:
    """The same as `model.load_weights`."""
    model.load_weights(filepath, skip_mismatch, by_name=by_name)
