"""Seeded random draws."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Self

from tideflow import _core, dtypes
from tideflow._core import Module, Scope, Tensor
from tideflow._core.nn import fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler
from tideflow._core.nn import log_uniform_candidate_sampler as log_uniform_candidate_sampler
from tideflow._core.nn import uniform_candidate_sampler as uniform_candidate_sampler
from tideflow._core.random import *

if TYPE_CHECKING:
    from tideflow.types import DimsLike, DTypeLike, TensorLike


class Generator(Module):
    """A random stream of its own. Its state is a variable, so checkpoints resume it."""

    def __init__(self, seed: int) -> None:
        self._stream = _core.random._Stream(seed)
        self.state = self._stream.state

    def __getstate__(self) -> Tensor:
        return self.state.value()

    def __setstate__(self, state: Tensor) -> None:
        Generator.__init__(self, 0)
        self.state.assign(state)

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        """One that always gives the same draws for this seed."""
        return cls(seed)

    @classmethod
    def from_non_deterministic_state(cls) -> Self:
        """One that the operating system seeds."""
        return cls(int.from_bytes(os.urandom(8), signed=True))

    def reset_from_seed(self, seed: int) -> None:
        """Starts again, as if it had been made from this seed."""
        self._stream.reset(seed)

    def as_default(self) -> Scope:
        """Makes every draw in a `with` block, such as dropout's, come from this generator."""
        return self._stream.scope()

    def next_key(self) -> Tensor:
        """A seed for one stateless draw."""
        return self._stream.next_key()

    def split(self, count: int = 1) -> list[Generator]:
        """New generators, each seeded by one draw from this one."""
        with self.as_default():
            return [Generator(int(_core.random._Stream.split().state[0])) for _ in range(count)]

    def normal(
        self,
        shape: DimsLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """As `tf.random.normal`."""
        key = self._stream.next_key_for_rows()
        return _core.random.stateless_normal(shape, key, mean, stddev, dtype, name)

    def truncated_normal(
        self,
        shape: DimsLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """As `tf.random.truncated_normal`."""
        key = self._stream.next_key_for_rows()
        return _core.random.stateless_truncated_normal(shape, key, mean, stddev, dtype, name)

    def uniform(
        self,
        shape: DimsLike,
        minval: TensorLike = 0,
        maxval: TensorLike | None = None,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """As `tf.random.uniform`."""
        key = self._stream.next_key_for_rows()
        return _core.random.stateless_uniform(shape, key, minval, maxval, dtype, name)


_global_generator: list[Generator] = []


def get_global_generator() -> Generator:
    """One generator for the whole process. The operating system seeds it at the first request."""
    if not _global_generator:
        with _core.init_scope():
            _global_generator.append(Generator.from_non_deterministic_state())
    return _global_generator[0]


def set_global_generator(generator: Generator) -> None:
    """Replaces it. Functions that were already traced keep the old one."""
    _global_generator[:] = [generator]
