"""Fits Python subclasses of modules and layers, whose methods have any signature, to C++."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from tideflow import nest
from tideflow._cloning import record_arguments
from tideflow._core import Layer, Module, Tensor
from tideflow._core.models import InputLayer
from tideflow._host import is_in_layer
from tideflow._shapes import TensorShape, TensorSpec
from tideflow.autograph._conversion import converted
from tideflow.dtypes import DType
from tideflow.errors import InvalidArgumentError

#: Carries the positional arguments that go to `*args`.
_EXTRA = "*"
#: Holds what a subclass's `build` takes after its first shape, while the library starts it.
_OTHER_SHAPES = "_other_shapes"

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


def takes_training(layer: Layer) -> bool:
    is_own = inspect.isfunction(inspect.unwrap(type(layer).call))
    return not is_own or "training" in _parameters(layer)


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
    if not is_stock and not layer.built:
        _note_other_shapes(layer, named)
    return inputs, named.pop("training", None), named


def _note_other_shapes(layer: Layer, named: dict[str, Any]) -> None:
    """As in Keras, `build(query_shape, value_shape)` gets the shape of the argument `value`."""
    if not inspect.isfunction(type(layer).build):
        return
    shapes = {
        f"{name}_shape": nest.map_structure(lambda x: getattr(x, "shape", None), value)
        for name, value in named.items()
        if f"{name}_shape" in list(inspect.signature(layer.build).parameters)[1:]
    }
    vars(layer)[_OTHER_SHAPES] = (), shapes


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
    extra = named.pop(_EXTRA, None) or ()
    leading = [named.pop(name, None) for name in signature.args[2:]] if extra else []
    token = is_in_layer.set(True)
    try:
        return converted(layer.call)(inputs, *leading, *extra, **named)
    finally:
        is_in_layer.reset(token)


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
    def build(self: Layer, input_shape: Any = None, *shapes: Any, **named: Any) -> None:
        if self._is_building:
            shapes, named = vars(self).pop(_OTHER_SHAPES, (shapes, named))
            own_build(self, input_shape, *shapes, **named)
        else:
            vars(self)[_OTHER_SHAPES] = shapes, named
            Layer.build(self, input_shape)

    subclass.build = build  # type: ignore[method-assign]


def keep_first_input(layer: Layer, keywords: dict[str, Any], dtype: Any) -> None:
    """Takes out of a constructor's keywords the input that a `Sequential` would start from."""
    names = ("input_shape", "input_dim", "batch_input_shape")
    given = {name: value for name in names if (value := keywords.pop(name, None)) is not None}
    if not given:
        return
    if len(given) > 1:
        raise InvalidArgumentError(f"A layer takes only one of `{'`, `'.join(given)}`.")
    ((name, value),) = given.items()
    sizes = [value] if name == "input_dim" else list(TensorShape(value))
    batch = [] if name == "batch_input_shape" else [None]
    vars(layer)["_first_input"] = TensorSpec(batch + sizes, dtype or "float32")


def declared_shapes(layer: Layer, shapes: Any) -> Any:
    """What a subclass's `compute_output_shape` says, or None if it needs other shapes too."""
    try:
        inspect.signature(layer.compute_output_shape).bind(shapes)
    except TypeError:
        return None
    return layer.compute_output_shape(shapes)


def output_shape(layer: Layer, shapes: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """`value_shape=...` is the shape of the argument `value`."""

    def tensors(part: Any) -> Any:
        return _map_shapes(part, lambda shape: _input_like(shape, layer.dtype))

    if "input_shape" in named:
        shapes = (named.pop("input_shape"), *shapes)
    keywords = {name.removesuffix("_shape"): tensors(shape) for name, shape in named.items()}
    return _map_shapes(layer._output_shapes(*map(tensors, shapes), **keywords), tuple)


def _input_like(shape: Any, dtype: str) -> Any:
    spec = shape if isinstance(shape, TensorSpec) else TensorSpec(shape, dtype)
    return InputLayer(batch_shape=spec.shape, dtype=spec.dtype).output


def _map_shapes(shapes: Any, convert: Callable[[Any], Any]) -> Any:
    """The same lists and dicts, with each shape converted."""
    if isinstance(shapes, dict):
        return {key: _map_shapes(part, convert) for key, part in shapes.items()}
    if isinstance(shapes, (list, tuple)) and any(
        isinstance(part, (list, tuple, dict, TensorShape, TensorSpec)) for part in shapes
    ):
        return [_map_shapes(part, convert) for part in shapes]
    return None if shapes is None else convert(shapes)


def with_name_scope(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def scoped(self: Module, /, *args: Any, **kwargs: Any) -> Any:
        with self.name_scope:
            return converted(method)(self, *args, **kwargs)

    return scoped


def placeholders(shapes: Any, dtype: DType, found: list[TensorSpec], placeholder: Tensor) -> Any:
    """`shapes` with the placeholder for each shape, whose spec is appended to `found`."""

    def note(shape: Any) -> Tensor:
        found.append(shape if isinstance(shape, TensorSpec) else TensorSpec(shape, dtype))
        return placeholder

    return _map_shapes(shapes, note)
