"""Makes a layer again from what it was constructed with, so that the copy has its own weights."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from tideflow._core import Layer
from tideflow.errors import InvalidArgumentError

_L = TypeVar("_L", bound=Layer)

#: The constructor arguments that stock layers show as properties, not as fixed options.
_PROPERTIES = ("cell", "cells", "layer", "layers", "go_backwards", "zero_output_for_mask")
#: The properties in which stock layers show the layers inside them.
_PARTS = (
    "cell",
    "cells",
    "layer",
    "layers",
    "query_dense",
    "key_dense",
    "value_dense",
    "output_dense",
)


def record_arguments(subclass: type[Layer]) -> None:
    """Has the instances of a subclass remember the arguments of their constructor."""
    own_init = vars(subclass).get("__init__")
    if own_init is None:
        return

    @functools.wraps(own_init)
    def init(self: Layer, /, *args: Any, **kwargs: Any) -> None:
        own_init(self, *args, **kwargs)
        if type(self).__init__ is init:
            self._adopt_early_attributes()
        # The outermost constructor ends last. Inside a partial, layers are not tracked again.
        vars(self)["_recipe"] = functools.partial(type(self), *args, **kwargs)

    subclass.__init__ = init  # type: ignore[assignment, method-assign]


def _properties(layer: Layer, names: tuple[str, ...]) -> dict[str, Any]:
    found = (name for name in names if isinstance(getattr(type(layer), name, None), property))
    return {name: getattr(layer, name) for name in found}


def _recipe_of(layer: Layer) -> functools.partial[Any]:
    attributes = vars(layer)
    recipe: functools.partial[Any] | None = attributes.get("_recipe")
    if recipe is not None:
        return recipe
    names = attributes.get("_fixed_options", ())
    options = {name: getattr(layer, name) for name in names} | _properties(layer, _PROPERTIES)
    return functools.partial(type(layer), dtype=layer.dtype, **options)


def _catch_up(copy: Any, original: Any, seen: set[int]) -> None:
    """Repeats what was done to `original` since its construction: freezing, plain attributes."""
    if copy is original or type(copy) is not type(original):
        return
    pairs: list[tuple[Any, Any]] = []
    if isinstance(copy, (list, tuple)):
        pairs = list(zip(copy, original, strict=False))
    elif isinstance(copy, dict):
        pairs = [(copy[key], original[key]) for key in copy if key in original]
    elif isinstance(copy, Layer) and id(copy) not in seen:
        seen.add(id(copy))
        if copy.trainable != original.trainable:
            copy.trainable = original.trainable
        fixed = vars(original).get("_fixed_options", ())
        for name, value in vars(original).items():
            if name not in fixed and isinstance(value, (int, float, str, type(None))):
                vars(copy)[name] = value
        pairs = [
            (vars(copy), vars(original)),
            (_properties(copy, _PARTS), _properties(original, _PARTS)),
        ]
    for pair in pairs:
        _catch_up(*pair, seen)


def clone(layer: _L) -> _L:
    """Layers among the arguments are cloned too, each of them once."""
    clones: dict[int, Layer] = {}

    def renewed(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(renewed, value))
        if type(value) is dict:
            return {key: renewed(item) for key, item in value.items()}
        if not isinstance(value, Layer):
            return value
        if id(value) not in clones:
            recipe = _recipe_of(value)
            args, keywords = renewed(recipe.args), renewed(recipe.keywords)
            try:
                clones[id(value)] = recipe.func(*args, **keywords)
            except TypeError as error:
                raise InvalidArgumentError(
                    f"{type(value).__name__} cannot be made again from its arguments. "
                    "Give Bidirectional a `backward_layer`."
                ) from error
        return clones[id(value)]

    copy: _L = renewed(layer)
    _catch_up(copy, layer, set())
    return copy
