"""Between the arguments of constructors and the library's configs."""

from __future__ import annotations

import importlib
import inspect
import os
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tideflow._shapes import TensorShape
from tideflow.dtypes import DType, as_dtype
from tideflow.keras._serialization import is_serialized, plain, revived

_T = TypeVar("_T")

#: The module whose `get` understands an argument, by the end of the argument's name.
_KINDS = ("activation", "initializer", "regularizer", "constraint")


def _getter_for(name: str) -> Callable[[Any], Any] | None:
    kind = name.rpartition("_")[2]
    if kind not in _KINDS:
        return None
    getter: Callable[[Any], Any] = importlib.import_module(f"tideflow.keras.{kind}s").get
    return getter


def keep(owner: object, value: object) -> None:
    """Modules do not look for state inside a deque, so this adds no second path to a layer."""
    vars(owner).setdefault("_kept_arguments", deque()).append(value)


def as_argument(name: str, value: Any) -> Any:
    """Makes objects of configs and classes. Names are left to the library."""
    value = revived(value)
    getter = _getter_for(name)
    return value if getter is None or value is None or isinstance(value, str) else getter(value)


def as_option(value: Any) -> Any:
    """Only lists, dicts and Python's own numbers and strings, as far as that is possible."""
    if isinstance(value, (list, tuple, range, TensorShape)):
        return [as_option(item) for item in value]
    if isinstance(value, dict):
        return {key: as_option(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        return value.tolist()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_scalar_type = isinstance(value, type) and issubclass(value, (np.generic, int, float, str))
    if is_scalar_type or isinstance(value, (DType, np.dtype)):
        return as_dtype(value).name
    return value


def attributes(owner: object, config: dict[str, Any]) -> dict[str, Any]:
    """As in Keras, a layer shows its activation as a function and its initializers as objects."""
    return {
        name: (_getter_for(name) or _unchanged)(value)
        for name, value in config.items()
        if not hasattr(type(owner), name)
    }


def _unchanged(value: _T) -> _T:
    return value


def _has_plain_default(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.default, (int, float, str, type(None)))


def config_of(owner: Any, native: dict[str, Any]) -> dict[str, Any]:
    """A subclass that defines no `get_config` gives the arguments that it was constructed with."""
    recipe = vars(owner).get("_recipe")
    if recipe is not None and not inspect.isfunction(type(owner).get_config):
        signature = inspect.signature(recipe.func.__init__)
        given = signature.bind(owner, *recipe.args, **recipe.keywords).arguments
        _, *parameters = signature.parameters.values()
        given = {p.name: p.default for p in parameters if _has_plain_default(p)} | given
        takes_keywords = any(p.kind is p.VAR_KEYWORD for p in parameters)
        native = {
            name: native[name]
            for name in ("name", "trainable", "dtype")
            if name in native and (takes_keywords or name in signature.parameters)
        }
        for parameter in (p for p in parameters if p.name in given):
            if parameter.kind is parameter.VAR_POSITIONAL:
                raise NotImplementedError(
                    f"{type(owner).__name__} takes `*{parameter.name}`, so it must define "
                    "`get_config` and `from_config`."
                )
            value = given[parameter.name]
            is_keywords = parameter.kind is parameter.VAR_KEYWORD
            native = (value if is_keywords else {parameter.name: value}) | native
    return {name: plain(value) for name, value in native.items()}


def from_config(cls: Callable[..., _T], config: dict[str, Any]) -> _T:
    arguments = dict(config)
    dtype = arguments.get("dtype")
    if is_serialized(dtype):  # Keras writes a dtype as a policy.
        arguments["dtype"] = config["dtype"]["config"]["name"]
    return cls(**revived(arguments))
