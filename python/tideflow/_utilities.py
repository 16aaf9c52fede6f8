"""TensorFlow's small helpers at the top level."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tideflow import _core, dtypes, nest
from tideflow._autodiff import custom_gradient
from tideflow._core import Tensor, arrays
from tideflow._host import numpy_function
from tideflow._shapes import TensorShape, TensorSpec
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    import logging

    from tideflow.types import DTypeLike, ShapeLike, TensorLike


def get_logger() -> logging.Logger:
    """A logger named "tideflow". Tideflow's own warnings go through Python's `warnings`."""
    import logging

    return logging.getLogger("tideflow")


def inside_function() -> bool:
    """Whether a function is being traced."""
    return not _core.executing_eagerly()


def type_spec_from_value(value: TensorLike) -> TensorSpec:
    """The spec of the tensor that it would become."""
    return TensorSpec.from_tensor(_core.convert_to_tensor(value))


def get_current_name_scope() -> str:
    """The path of the open name scopes, such as "outer/inner"."""
    return _core.scoped_name("").removesuffix("/")


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """A tensor's data, or None if it has none while it is traced. A variable gives None too."""
    if partial:
        raise InvalidArgumentError("Tideflow supports only the default value of `partial`.")
    if not _core.is_tensor(tensor):
        return tensor
    has_data = isinstance(tensor, Tensor) and not _core.is_symbolic_tensor(tensor)
    return tensor.numpy() if has_data else None


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970 at the moment when it runs, as float64."""
    now: Tensor = numpy_function(time.time, [], TensorSpec([], dtypes.float64), name=name)
    return now


def identity_n(input: Iterable[TensorLike], name: str | None = None) -> list[Tensor]:
    """`tf.identity` of each."""
    return [arrays.identity(x, name) for x in input]


def shape_n(
    input: Iterable[TensorLike], out_type: DTypeLike = dtypes.int32, name: str | None = None
) -> list[Tensor]:
    """`tf.shape` of each."""
    return [arrays.shape(x, out_type, name) for x in input]


def broadcast_static_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """What is known of the shape that two shapes broadcast to."""
    shapes = TensorShape(shape_x), TensorShape(shape_y)
    if not all(shapes):
        return TensorShape(None)
    return _core.broadcast_shapes(*shapes)


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates `f`, which keeps shapes, so that its gradient is that of the identity."""

    @custom_gradient
    def passing(*args: Any) -> Any:
        def gradient(*upstream: Tensor, variables: Any = None) -> Any:
            return upstream if variables is None else (upstream, [None] * len(variables))

        return nest.map_structure(_core.convert_to_tensor, f(*args)), gradient

    return functools.wraps(f, updated=())(passing)
