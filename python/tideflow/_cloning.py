"""Makes a layer again from what it was constructed with, so that the copy has its own weights."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from tideflow._core import Layer

_L = TypeVar("_L", bound=Layer)

#: The constructor arguments that stock layers show as properties, not as fixed options.
_PROPERTIES = ("cell", "cells", "layers", "go_backwards", "zero_output_for_mask")


def record_arguments(subclass: type[Layer]) -> None:
    """Has the instances of a subclass remember the arguments of their constructor."""
    own_init = vars(subclass).get("__init__")
    if own_init is None:
        return

    @functools.wraps(own_init)
    def init(self: Layer, /, *args: Any, **kwargs: Any) -> None:
        own_init(self, *args, **kwargs)
        # The outermost constructor ends last. Inside a partial, layers are not tracked again.
        vars(self)["_recipe"] = functools.partial(type(self), *args, **kwargs)

    subclass.__init__ = init  # type: ignore[assignment, method-assign]


def _recipe_of(layer: Layer) -> functools.partial[Any]:
    attributes = vars(layer)
    recipe: functools.partial[Any] | None = attributes.get("_recipe")
    if recipe is not None:
        return recipe
    names = [
        *attributes.get("_fixed_options", ()),
        *(name for name in attributes if name.endswith("_initializer")),
        *(name for name in _PROPERTIES if isinstance(getattr(type(layer), name, None), property)),
    ]
    options = {name: getattr(layer, name) for name in names}
    return functools.partial(type(layer), dtype=layer.dtype, **options)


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
            fresh = clones[id(value)] = recipe.func(
                *renewed(recipe.args), **renewed(recipe.keywords)
            )
            if not value.trainable:
                fresh.trainable = False
        return clones[id(value)]

    copy: _L = renewed(layer)
    return copy
