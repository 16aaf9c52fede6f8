"""Makes a layer again from what it was constructed with, so that the copy has its own weights."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any, TypeVar

from tideflow._core import Layer
from tideflow._core.recurrent import RNN, _arguments_of
from tideflow.errors import InvalidArgumentError

_L = TypeVar("_L", bound=Layer)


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


def _catch_up(copy: Layer, original: Layer) -> None:
    """Repeats what was done to `original` since its construction: freezing, plain attributes."""
    for new, old in zip([copy, *copy.submodules], [original, *original.submodules], strict=False):
        if type(new) is not type(old):
            return
        if isinstance(new, Layer) and isinstance(old, Layer) and new.trainable != old.trainable:
            new.trainable = old.trainable
        for name, value in vars(old).items():
            if isinstance(value, (int, float, str, type(None))):
                vars(new)[name] = value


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
            recipe = vars(value).get("_recipe")
            try:
                if recipe is None:
                    copy = type(value).from_config(renewed(_arguments_of(value)))
                else:
                    copy = recipe.func(*renewed(recipe.args), **renewed(recipe.keywords))
            except TypeError as error:
                raise InvalidArgumentError(
                    f"{type(value).__name__} cannot be made again from its arguments. "
                    "Give Bidirectional a `backward_layer`."
                ) from error
            clones[id(value)] = copy
        return clones[id(value)]

    copy: _L = renewed(layer)
    _catch_up(copy, layer)
    return copy


def backward_copy(layer: RNN) -> RNN:
    """A subclass's config is its constructor's arguments, so those learn of the direction too."""
    copy = clone(layer)
    copy.go_backwards = True
    if (recipe := vars(copy).get("_recipe")) is not None:
        with contextlib.suppress(TypeError):
            turned = functools.partial(recipe, go_backwards=True)
            inspect.signature(recipe.func.__init__).bind(copy, *turned.args, **turned.keywords)
            vars(copy)["_recipe"] = turned
    return copy
