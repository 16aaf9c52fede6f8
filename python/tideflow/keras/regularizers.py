"""Penalties on weights and outputs, which `fit` adds to the loss."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor, weight_options
from tideflow.keras._serialization import deserializer, serialize_keras_object
from tideflow.keras._weight_options import Configured, Stock, resolve

if TYPE_CHECKING:
    from tideflow.types import TensorLike


class Regularizer(Configured):
    """The base for your own, whose `__call__` gives a scalar."""

    def __call__(self, x: TensorLike) -> Tensor:
        raise NotImplementedError("a Regularizer must define `__call__(x)`.")


class _Stock(Stock, Regularizer):
    _make_native = weight_options.Regularizer

    def __call__(self, x: TensorLike) -> Tensor:
        value: Tensor = self._native(x)
        return value


@dataclass(frozen=True)
class L1(_Stock):
    """`l1 * sum(|x|)`"""

    l1: float = 0.01


@dataclass(frozen=True)
class L2(_Stock):
    """`l2 * sum(x * x)`"""

    l2: float = 0.01


@dataclass(frozen=True)
class L1L2(_Stock):
    """The sum of both."""

    l1: float = 0.0
    l2: float = 0.0


l1, l2, l1_l2 = L1, L2, L1L2

serialize = serialize_keras_object
deserialize = deserializer("regularizers")


def get(identifier: Any) -> Callable[..., Tensor] | None:
    """From a name, a class or a config. A function, or None, is returned as it is."""
    found: Callable[..., Tensor] | None = resolve(identifier, _Stock, "regularizers")
    return found
