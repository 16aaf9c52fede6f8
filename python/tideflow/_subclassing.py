"""Fits Python subclasses of modules and layers, whose methods have any signature, to C++."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from tideflow._cloning import record_arguments
from tideflow._core import Layer, Module, Tensor
from tideflow._shapes import TensorShape, TensorSpec
from tideflow.dtypes import DType

#: Carries the positional arguments that go to `*args`.
_EXTRA = "*"

_signatures: weakref.WeakKeyDictionary[type, inspect.FullArgSpec] = weakref.WeakKeyDictionary()


def _signature(layer: Layer) -> inspect.FullArgSpec:
    """Of a subclass's own `call`."""
    if type(layer) not in _signatures:
        function = inspect.unwrap(type(layer).call)
        _signatures[type(layer)] = inspect.getfullargspec(function)._replace(annotations={})
    return _signatures[type(layer)]


def _parameters(layer: Layer) -> list[str]:
    signature = _signature(layer)
    return signature.args[1:] + signature.kwonlyargs


def takes_mask(layer: Layer) -> bool:
    return "mask" in _parameters(layer)[1:]


def split_arguments(
    layer: Layer, is_stock: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """The inputs, `training`, and the other arguments by name."""
    if is_stock:
        first, *others = getattr(layer, "_call_parameters", ("inputs", "training"))
    else:
        first, *others = _signature(layer).args[1:] or ["inputs"]
    if not args and first not in kwargs:
        raise TypeError(f"a layer needs its first argument, `{first}`.")
    inputs, *rest = args or [kwargs.pop(first)]
    named = dict(**dict(zip(others, rest, strict=False)), **kwargs)
    if extra := rest[len(others) :]:
        named[_EXTRA] = extra
    return inputs, named.pop("training", None), named


def invoke(layer: Layer, inputs: Any, training: bool | None, named: dict[str, Any]) -> Any:
    """The inverse of `split_arguments`. `call` gets `training` only if it takes it."""
    signature, parameters = _signature(layer), _parameters(layer)
    if training is not None and ("training" in parameters or signature.varkw):
        named["training"] = training
    # As in Keras, `call(query, value, value_mask=None)` gets the mask that `value` carries.
    for name, value in [*zip(parameters, [inputs], strict=False), *named.items()]:
        mask_name = f"{name}_mask"
        if mask_name in parameters and named.get(mask_name) is None:
            named[mask_name] = getattr(value, "_keras_mask", None)
    if extra := named.pop(_EXTRA, None):
        leading = [named.pop(name, None) for name in signature.args[2:]]
        return layer.call(inputs, *leading, *extra, **named)
    return layer.call(inputs, **named)


def prepare(subclass: type[Layer]) -> None:
    """Runs when a subclass of `Layer` is defined."""
    record_arguments(subclass)
    _wrap_build(subclass)


def _wrap_build(subclass: type[Layer]) -> None:
    """Sends direct calls of a subclass's `build` through the library, so that it runs only once."""
    own_build = vars(subclass).get("build")
    if own_build is None:
        return

    @functools.wraps(own_build)
    def build(self: Layer, input_shape: Any = None) -> None:
        (own_build if self._is_building else Layer.build)(self, input_shape)

    subclass.build = build  # type: ignore[method-assign]


def with_name_scope(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def scoped(self: Module, /, *args: Any, **kwargs: Any) -> Any:
        with self.name_scope:
            return method(self, *args, **kwargs)

    return scoped


def placeholders(shapes: Any, dtype: DType, found: list[TensorSpec], placeholder: Tensor) -> Any:
    """`shapes` with the placeholder for each shape, whose spec is appended to `found`."""
    if isinstance(shapes, dict):
        return {key: placeholders(part, dtype, found, placeholder) for key, part in shapes.items()}
    if isinstance(shapes, (list, tuple)) and any(
        isinstance(part, (list, tuple, dict, TensorShape, TensorSpec)) for part in shapes
    ):
        return [placeholders(part, dtype, found, placeholder) for part in shapes]
    if shapes is None:
        return None
    found.append(shapes if isinstance(shapes, TensorSpec) else TensorSpec(shapes, dtype))
    return placeholder
