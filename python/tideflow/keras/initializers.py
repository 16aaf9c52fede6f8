"""First values for weights. With a seed, an initializer gives the same values at every call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from tideflow._core import Tensor, weight_options
from tideflow.keras._serialization import deserializer, serialize_keras_object
from tideflow.keras._weight_options import Configured, Stock, resolve

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike, TensorLike


class Initializer(Configured):
    """The base for your own, which define `__call__`."""

    def __call__(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
        raise NotImplementedError("an Initializer must define `__call__(shape, dtype=None)`.")


class _Stock(Stock, Initializer):
    _make_native = weight_options.Initializer

    def __call__(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
        value: Tensor = self._native(shape, "float32" if dtype is None else dtype)
        return value

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Keras also writes `input_axes` and `output_axes`, which may only be None here."""
        unset = {name for name in ("input_axes", "output_axes") if config.get(name) is None}
        return super().from_config({name: config[name] for name in config.keys() - unset})


@dataclass(frozen=True)
class Zeros(_Stock):
    """All zeros."""


@dataclass(frozen=True)
class Ones(_Stock):
    """All ones."""


@dataclass(frozen=True)
class Constant(_Stock):
    """`value`, broadcast to the shape."""

    value: TensorLike = 0.0


@dataclass(frozen=True)
class Identity(_Stock):
    """`gain` on the diagonal of a matrix."""

    gain: float = 1.0


@dataclass(frozen=True)
class RandomUniform(_Stock):
    minval: float = -0.05
    maxval: float = 0.05
    seed: int | None = None


@dataclass(frozen=True)
class RandomNormal(_Stock):
    mean: float = 0.0
    stddev: float = 0.05
    seed: int | None = None


@dataclass(frozen=True)
class TruncatedNormal(_Stock):
    """Never further than two `stddev` from the mean."""

    mean: float = 0.0
    stddev: float = 0.05
    seed: int | None = None


@dataclass(frozen=True)
class VarianceScaling(_Stock):
    """Mean 0 and variance `scale / fan`, for kernels shaped [..., inputs, outputs]."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None


@dataclass(frozen=True)
class GlorotUniform(_Stock):
    """Variance 2 / (fan_in + fan_out)."""

    seed: int | None = None


@dataclass(frozen=True)
class GlorotNormal(_Stock):
    """Variance 2 / (fan_in + fan_out)."""

    seed: int | None = None


@dataclass(frozen=True)
class HeUniform(_Stock):
    """Variance 2 / fan_in."""

    seed: int | None = None


@dataclass(frozen=True)
class HeNormal(_Stock):
    """Variance 2 / fan_in."""

    seed: int | None = None


@dataclass(frozen=True)
class LecunUniform(_Stock):
    """Variance 1 / fan_in."""

    seed: int | None = None


@dataclass(frozen=True)
class LecunNormal(_Stock):
    """Variance 1 / fan_in."""

    seed: int | None = None


@dataclass(frozen=True)
class Orthogonal(_Stock):
    """`gain` times a matrix whose rows or columns, whichever are fewer, are orthonormal."""

    gain: float = 1.0
    seed: int | None = None


zeros, ones, constant, identity = Zeros, Ones, Constant, Identity
random_uniform, random_normal, truncated_normal = RandomUniform, RandomNormal, TruncatedNormal
glorot_uniform, he_uniform, lecun_uniform = GlorotUniform, HeUniform, LecunUniform
glorot_normal, he_normal, lecun_normal = GlorotNormal, HeNormal, LecunNormal
variance_scaling, orthogonal = VarianceScaling, Orthogonal

serialize = serialize_keras_object
deserialize = deserializer("initializers")


def get(identifier: Any) -> Callable[..., Tensor] | None:
    """From a name, a class or a config. A function, or None, is returned as it is."""
    found: Callable[..., Tensor] | None = resolve(identifier, _Stock, "initializers")
    return found
