"""Objects as plain data, in Keras's form: `{"class_name": "Dense", "config": {...}}`.

Nothing is imported on a config's word: a name is looked up among the stock classes, those that were
registered, and the `custom_objects` that the caller gives.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from tideflow._core import Tensor, constant
from tideflow._shapes import TensorShape
from tideflow.dtypes import DType
from tideflow.errors import DTypeError, InvalidArgumentError

_T = TypeVar("_T")

_STOCK_MODULES = (
    "layers",
    "models",
    "initializers",
    "regularizers",
    "constraints",
    "optimizers",
    "optimizers.schedules",
    "losses",
    "metrics",
    "activations",
)

_registered: dict[str, Any] = {}
_in_scope: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar("custom_objects")
_shared: contextvars.ContextVar[dict[Any, Any]] = contextvars.ContextVar("shared_objects")


class _Serialized(dict[str, Any]):
    """Remembers its class or function, so that within a process it needs no `custom_objects`."""

    source: Any = None

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)


def get_custom_objects() -> dict[str, Any]:
    """The registered classes and functions by name. You may add to it."""
    return _registered


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[_T], _T]:
    """A decorator that lets configs name your class or function."""

    def register(target: Any) -> Any:
        _registered[f"{package}>{name or target.__name__}"] = target
        return target

    return register


@contextlib.contextmanager
def custom_object_scope(custom_objects: Mapping[str, Any] | None) -> Iterator[None]:
    """Within the block, configs may name these classes and functions."""
    token = _in_scope.set({**_in_scope.get({}), **(custom_objects or {})})
    try:
        yield
    finally:
        _in_scope.reset(token)


def custom_objects_in_force() -> dict[str, Any]:
    return {**_registered, **_in_scope.get({})}


@contextlib.contextmanager
def sharing_objects() -> Iterator[None]:
    """Within the block, configs with the same `shared_object_id` give one object."""
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


@functools.cache
def _stock(module: str) -> dict[str, Any]:
    members = vars(importlib.import_module(f"tideflow.keras.{module}"))
    return {name: member for name, member in members.items() if not name.startswith("_")}


def _name_of(target: Any) -> str:
    return str(getattr(target, "__name__", type(target).__name__))


def serialize_keras_object(instance: Any) -> Any:
    """A function by its name, and any other object by its class and its `get_config()`."""
    if not callable(instance) and not hasattr(instance, "get_config"):
        return plain(instance)
    is_function = isinstance(instance, type) or not hasattr(instance, "get_config")
    source = instance if is_function else type(instance)
    name = _name_of(source)
    home = next((module for module in _STOCK_MODULES if _stock(module).get(name) is source), None)
    if home == "activations":
        return name
    registered = next((key for key, target in _registered.items() if target is source), name)
    serialized = _Serialized(
        module=f"keras.{home}" if home else None,
        class_name="function" if is_function else name,
        config=(name if home else registered) if is_function else plain(instance.get_config()),
        registered_name=None if home else registered,
    )
    serialized.source = source
    return serialized


def plain(value: Any) -> Any:
    """`value` with each object inside it serialized."""
    if isinstance(value, _Serialized):
        return value
    if isinstance(value, (list, tuple, TensorShape)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (Tensor, np.ndarray, np.generic)):
        array = np.asarray(value)
        if array.ndim == 0:
            return array.item()
        config = {"value": array.tolist(), "dtype": array.dtype.name}
        return {"class_name": "__tensor__", "config": config}
    if isinstance(value, DType):
        return value.name
    is_object = callable(value) or hasattr(value, "get_config")
    return serialize_keras_object(value) if is_object else value


def is_serialized(value: Any) -> bool:
    return isinstance(value, dict) and "class_name" in value and "config" in value


def _find(config: dict[str, Any], name: str, home: str | None) -> Any:
    known = custom_objects_in_force()
    for key in (config.get("registered_name"), name):
        if key in known:
            return known[key]
    if (source := getattr(config, "source", None)) is not None:
        return source
    hint = str(config.get("module")).removeprefix("keras.")
    for module in (hint, home, *_STOCK_MODULES):
        if module in _STOCK_MODULES and name in _stock(module):
            return _stock(module)[name]
    raise InvalidArgumentError(
        f"A config names {name!r}, which is unknown. Pass it in `custom_objects`, or decorate it "
        "with `keras.saving.register_keras_serializable()`."
    )


def deserialize_keras_object(
    config: Any, custom_objects: Mapping[str, Any] | None = None, *, _home: str | None = None
) -> Any:
    """The inverse of `serialize_keras_object`."""
    with custom_object_scope(custom_objects):
        if not is_serialized(config):
            return revived(config)
        name, arguments = config["class_name"], config["config"]
        if name in ("__tensor__", "__numpy__"):
            return constant(np.array(arguments["value"], arguments["dtype"]))
        if name == "__tuple__":
            return tuple(revived(arguments["value"]))
        if name == "function":
            return _find(config, arguments, _home)
        cls = _find(config, name, _home)
        if not hasattr(cls, "from_config"):
            raise DTypeError(f"{name} has no `from_config`, so a config cannot make it.")
        identity = config.get("shared_object_id")
        made = {} if identity is None else _shared.get({})
        if identity not in made:
            made[identity] = cls.from_config(arguments)
        return made[identity]


def revived(value: Any) -> Any:
    """The inverse of `plain`."""
    if is_serialized(value):
        return deserialize_keras_object(value)
    if type(value) in (list, tuple):
        return type(value)(map(revived, value))
    return {key: revived(item) for key, item in value.items()} if type(value) is dict else value


def resolve(identifier: Any, home: str) -> Callable[..., Any] | None:
    """The object for a class or a config. A function, an object or None is returned as it is."""
    if is_serialized(identifier):
        identifier = deserialize_keras_object(identifier, _home=home)
    found: Callable[..., Any] | None = identifier() if isinstance(identifier, type) else identifier
    if found is not None and not callable(found):
        raise DTypeError(f"{identifier!r} is not among the {home}, nor the name of one.")
    return found


def deserializer(home: str) -> Callable[..., Any]:
    """A stock module's `deserialize`: its own classes come first, and it takes their names too."""

    def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        """The object that a config or a name describes."""
        if not isinstance(config, str):
            return deserialize_keras_object(config, custom_objects, _home=home)
        with custom_object_scope(custom_objects):
            known = custom_objects_in_force()
        return _stock(home).get("get", known.get)(known.get(config, config))

    return deserialize
