"""Limits that an optimizer puts on a weight after each update."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor, weight_options
from tideflow.keras._serialization import deserializer, serialize_keras_object
from tideflow.keras._weight_options import Configured, Stock, resolve

if TYPE_CHECKING:
    from tideflow.types import IntsLike, TensorLike


class Constraint(Configured):
    """The base for your own, whose `__call__` gives the allowed value."""

    def __call__(self, w: TensorLike) -> Tensor:
        raise NotImplementedError("a Constraint must define `__call__(w)`.")


class _Stock(Stock, Constraint):
    _make_native = weight_options.Constraint

    def __call__(self, w: TensorLike) -> Tensor:
        value: Tensor = self._native(w)
        return value


@dataclass(frozen=True)
class NonNeg(_Stock):
    """Sets negative elements to zero."""


@dataclass(frozen=True)
class MaxNorm(_Stock):
    """Limits the norm of each vector along `axis`."""

    max_value: float = 2
    axis: IntsLike = 0


@dataclass(frozen=True)
class UnitNorm(_Stock):
    """Gives each vector along `axis` the norm 1."""

    axis: IntsLike = 0


@dataclass(frozen=True)
class MinMaxNorm(_Stock):
    """Moves each norm along `axis` the share `rate` of the way into the range."""

    min_value: float = 0.0
    max_value: float = 1.0
    rate: float = 1.0
    axis: IntsLike = 0


non_neg, max_norm, unit_norm, min_max_norm = NonNeg, MaxNorm, UnitNorm, MinMaxNorm

serialize = serialize_keras_object
deserialize = deserializer("constraints")


def get(identifier: Any) -> Callable[..., Tensor] | None:
    """From a name, a class or a config. A function, or None, is returned as it is."""
    found: Callable[..., Tensor] | None = resolve(identifier, _Stock, "constraints")
    return found
