"""First values for weights. With a seed, an initializer gives the same values at every call."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor
from tideflow._core import initializers as _native
from tideflow.errors import DTypeError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike, TensorLike


class Initializer:
    """The base for your own, which define `__call__`."""

    def __call__(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
        raise NotImplementedError("an Initializer must define `__call__(shape, dtype=None)`.")


class _Stock(Initializer):
    def __init__(self, native: _native.Native) -> None:
        self._native = native

    def __call__(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
        return self._native(shape, "float32" if dtype is None else dtype)


class Zeros(_Stock):
    def __init__(self) -> None:
        super().__init__(_native.Native("zeros"))


class Ones(_Stock):
    def __init__(self) -> None:
        super().__init__(_native.Native("ones"))


class Constant(_Stock):
    """`value`, broadcast to the shape."""

    def __init__(self, value: TensorLike = 0.0) -> None:
        super().__init__(_native.constant(value))


class RandomUniform(_Stock):
    def __init__(self, minval: float = -0.05, maxval: float = 0.05, seed: int | None = None):
        super().__init__(_native.random_uniform(minval, maxval, seed))


class RandomNormal(_Stock):
    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: int | None = None) -> None:
        super().__init__(_native.random_normal(mean, stddev, seed))


class TruncatedNormal(_Stock):
    """Never further than two `stddev` from the mean."""

    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: int | None = None) -> None:
        super().__init__(_native.truncated_normal(mean, stddev, seed))


class VarianceScaling(_Stock):
    """Mean 0 and variance `scale / fan`, for kernels shaped [..., inputs, outputs]."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
    ) -> None:
        super().__init__(_native.variance_scaling(scale, mode, distribution, seed))


class GlorotUniform(_Stock):
    """Variance 2 / (fan_in + fan_out)."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(_native.glorot_uniform(seed))


class GlorotNormal(_Stock):
    """Variance 2 / (fan_in + fan_out)."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(_native.glorot_normal(seed))


class HeUniform(_Stock):
    """Variance 2 / fan_in."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(_native.he_uniform(seed))


class HeNormal(_Stock):
    """Variance 2 / fan_in."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(_native.he_normal(seed))


class LecunUniform(_Stock):
    """Variance 1 / fan_in."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(_native.lecun_uniform(seed))


class LecunNormal(_Stock):
    """Variance 1 / fan_in."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(_native.lecun_normal(seed))


class Orthogonal(_Stock):
    """`gain` times a matrix whose rows or columns, whichever are fewer, are orthonormal."""

    def __init__(self, gain: float = 1.0, seed: int | None = None) -> None:
        super().__init__(_native.orthogonal(gain, seed))


zeros, ones, constant = Zeros, Ones, Constant
random_uniform, random_normal, truncated_normal = RandomUniform, RandomNormal, TruncatedNormal
glorot_uniform, he_uniform, lecun_uniform = GlorotUniform, HeUniform, LecunUniform
glorot_normal, he_normal, lecun_normal = GlorotNormal, HeNormal, LecunNormal
variance_scaling, orthogonal = VarianceScaling, Orthogonal


def get(identifier: Any) -> Callable[..., Tensor] | None:
    """An initializer from its name or its class. A function, or None, is returned as it is."""
    if isinstance(identifier, str):
        return _Stock(_native.Native(identifier))
    initializer: object = identifier() if isinstance(identifier, type) else identifier
    if initializer is None or callable(initializer):
        return initializer
    raise DTypeError(f"{identifier!r} is not an initializer or its name.")
