"""Keras's initializers, with TensorFlow 1's defaults. Each also takes a `dtype`, as its default."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tideflow import _core
from tideflow._absent import explain_absent_names
from tideflow._core import Tensor
from tideflow.compat.v1 import _variables
from tideflow.errors import InvalidArgumentError
from tideflow.keras import initializers as _keras

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike

_Seed = int | None


class Initializer(_keras.Initializer):
    """Makes a tensor of a given shape."""

    def __init__(self, make: Callable[..., Tensor], dtype: DTypeLike) -> None:
        self._make = make
        self.dtype = dtype

    def __call__(
        self, shape: ShapeLike, dtype: DTypeLike | None = None, partition_info: None = None
    ) -> Tensor:
        with _core.v1.implicit_graph(()):
            return self._make(shape, self.dtype if dtype is None else dtype)


class zeros(Initializer):
    def __init__(self, dtype: DTypeLike = "float32") -> None:
        super().__init__(_keras.Zeros(), dtype)


class ones(Initializer):
    def __init__(self, dtype: DTypeLike = "float32") -> None:
        super().__init__(_keras.Ones(), dtype)


class constant(Initializer):
    """A number, or as many as the variable has, in any shape."""

    def __init__(
        self, value: Any = 0, dtype: DTypeLike = "float32", verify_shape: bool = False
    ) -> None:
        def make(shape: Any, wanted: DTypeLike) -> Tensor:
            if verify_shape and list(np.shape(value)) != list(shape):
                raise InvalidArgumentError(
                    f"the value has the shape {np.shape(value)}, not {shape}."
                )
            return _core.constant(np.asarray(value), wanted, shape)

        super().__init__(make, dtype)
        self.value = value


class identity(Initializer):
    def __init__(self, gain: float = 1.0, dtype: DTypeLike = "float32") -> None:
        super().__init__(_keras.Identity(gain), dtype)


class random_uniform(Initializer):
    def __init__(
        self,
        minval: float = 0.0,
        maxval: float | None = None,
        seed: _Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(
            _keras.RandomUniform(minval, 1.0 if maxval is None else maxval, seed), dtype
        )


class random_normal(Initializer):
    def __init__(
        self,
        mean: float = 0.0,
        stddev: float = 1.0,
        seed: _Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(_keras.RandomNormal(mean, stddev, seed), dtype)


class truncated_normal(Initializer):
    def __init__(
        self,
        mean: float = 0.0,
        stddev: float = 1.0,
        seed: _Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(_keras.TruncatedNormal(mean, stddev, seed), dtype)


class variance_scaling(Initializer):
    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: _Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        kind = "truncated_normal" if distribution == "normal" else distribution
        super().__init__(_keras.VarianceScaling(scale, mode, kind, seed), dtype)


class uniform_unit_scaling(variance_scaling):
    def __init__(
        self, factor: float = 1.0, seed: _Seed = None, dtype: DTypeLike = "float32"
    ) -> None:
        super().__init__(factor**2, "fan_in", "uniform", seed, dtype)


class glorot_uniform(Initializer):
    def __init__(self, seed: _Seed = None, dtype: DTypeLike = "float32") -> None:
        super().__init__(_keras.GlorotUniform(seed), dtype)


class glorot_normal(Initializer):
    def __init__(self, seed: _Seed = None, dtype: DTypeLike = "float32") -> None:
        super().__init__(_keras.GlorotNormal(seed), dtype)


class orthogonal(Initializer):
    def __init__(self, gain: float = 1.0, seed: _Seed = None, dtype: DTypeLike = "float32") -> None:
        super().__init__(_keras.Orthogonal(gain, seed), dtype)


he_normal, he_uniform = _keras.HeNormal, _keras.HeUniform
lecun_normal, lecun_uniform = _keras.LecunNormal, _keras.LecunUniform

variables = _variables.variables_initializer
global_variables = _variables.global_variables_initializer
local_variables = _variables.local_variables_initializer
tables_initializer = _variables.tables_initializer

explain_absent_names(__name__)
