"""The stock layers, and the base class for your own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tideflow._core import Layer as Layer
from tideflow._core.layers import *
from tideflow._core.layers import AveragePooling2D, GlobalAveragePooling2D, MaxPooling2D
from tideflow._shapes import TensorShape, TensorSpec

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike

MaxPool2D = MaxPooling2D
AvgPool2D = AveragePooling2D
GlobalAvgPool2D = GlobalAveragePooling2D


def Input(
    shape: ShapeLike,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
) -> TensorSpec:
    """Describes one example. As the first entry of a `Sequential`, it builds the layers at once."""
    return TensorSpec([batch_size, *TensorShape(shape)], dtype or "float32", name)
