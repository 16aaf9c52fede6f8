"""The adjustments of `tf.image` by an amount that is drawn uniformly, once for a whole batch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tideflow._core import Tensor
from tideflow._core import image as _image
from tideflow._core.random import stateless_uniform, uniform
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import TensorLike

__all__ = [
    "random_brightness",
    "random_contrast",
    "random_hue",
    "random_saturation",
    "stateless_random_brightness",
    "stateless_random_contrast",
    "stateless_random_hue",
    "stateless_random_saturation",
]


def _around_zero(max_delta: float) -> tuple[float, float]:
    if max_delta < 0:
        raise InvalidArgumentError(f"`max_delta` cannot be negative, but is {max_delta}.")
    return -max_delta, max_delta


def _factors(lower: float, upper: float) -> tuple[float, float]:
    if not 0 <= lower < upper:
        raise InvalidArgumentError(f"it needs 0 <= lower < upper, but has {lower} and {upper}.")
    return lower, upper


def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by up to `max_delta` either way."""
    return _image.adjust_brightness(image, uniform([], *_around_zero(max_delta), seed=seed))


def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_hue` by up to `max_delta` either way."""
    return _image.adjust_hue(image, uniform([], *_around_zero(max_delta), seed=seed))


def random_contrast(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """`adjust_contrast` by a factor between these."""
    return _image.adjust_contrast(image, uniform([], *_factors(lower, upper), seed=seed))


def random_saturation(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """`adjust_saturation` by a factor between these."""
    return _image.adjust_saturation(image, uniform([], *_factors(lower, upper), seed=seed))


def stateless_random_brightness(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """`random_brightness`, decided by a `seed` of two integers."""
    return _image.adjust_brightness(image, stateless_uniform([], seed, *_around_zero(max_delta)))


def stateless_random_hue(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """`random_hue`, decided by a `seed` of two integers."""
    return _image.adjust_hue(image, stateless_uniform([], seed, *_around_zero(max_delta)))


def stateless_random_contrast(
    image: TensorLike, lower: float, upper: float, seed: TensorLike
) -> Tensor:
    """`random_contrast`, decided by a `seed` of two integers."""
    return _image.adjust_contrast(image, stateless_uniform([], seed, *_factors(lower, upper)))


def stateless_random_saturation(
    image: TensorLike, lower: float, upper: float, seed: TensorLike
) -> Tensor:
    """`random_saturation`, decided by a `seed` of two integers."""
    return _image.adjust_saturation(image, stateless_uniform([], seed, *_factors(lower, upper)))
