"""Where a model begins, and what a layer demands of its inputs."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from tideflow._core.models import InputLayer as InputLayer
from tideflow._shapes import TensorShape
from tideflow.dtypes import as_dtype
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from tideflow._core import Tensor
    from tideflow.types import DTypeLike, ShapeLike


def Input(
    shape: ShapeLike | None = None,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    sparse: bool | None = None,
    ragged: bool | None = None,
    batch_shape: ShapeLike | None = None,
    name: str | None = None,
    tensor: None = None,
    optional: bool = False,
) -> Tensor:
    """A tensor that stands for a batch of examples of this `shape`, and has no data.

    Layers and ops that are given it return more such tensors, and `Model(inputs, outputs)` repeats
    those calls. As the first entry of a `Sequential`, it has the layers built at once.
    """
    if tensor is not None:
        raise InvalidArgumentError("Tideflow supports only the default value of `tensor`.")
    layer = InputLayer(shape, batch_size, dtype, sparse, ragged, batch_shape, None, optional, name)
    output: Tensor = layer.output
    return output


@dataclasses.dataclass
class InputSpec:
    """What a layer demands of one input. Assign it, or a list of them, to `layer.input_spec`."""

    dtype: DTypeLike | None = None
    shape: ShapeLike | None = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: Mapping[int, int | None] | None = None
    allow_last_axis_squeeze: bool = False
    name: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        self.axes = {int(axis): size for axis, size in (self.axes or {}).items()}
        if self.dtype is not None:
            self.dtype = as_dtype(self.dtype).name
        if self.shape is not None:
            self.shape = sizes = tuple(TensorShape(self.shape))
            self.ndim = len(sizes)

    def get_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> InputSpec:
        return cls(**config)
