"""Python's spellings of the layers that take inputs of any rank."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from tideflow import nest
from tideflow._core import Layer, arrays, is_tensor, layers
from tideflow._shapes import TensorShape
from tideflow.autograph._conversion import converted
from tideflow.errors import DTypeError
from tideflow.keras import activations
from tideflow.keras._serialization import plain

__all__ = [
    "Lambda",
    "LeakyReLU",
    "Wrapper",
    "add",
    "average",
    "concatenate",
    "dot",
    "maximum",
    "minimum",
    "multiply",
    "subtract",
]


class LeakyReLU(layers._LeakyReLU):
    """x, times `negative_slope` where it is negative. `alpha` is that argument's older name."""

    def __init__(
        self, negative_slope: float = 0.3, *, alpha: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(negative_slope if alpha is None else alpha, **kwargs)

    def get_config(self) -> dict[str, Any]:
        """Always under the newer name."""
        return super().get_config()


class Lambda(Layer):
    """A function as a layer. It gets `arguments`, and `training` and `mask` if it names them.

    `output_shape` is that of one example, or a function from the input's shape to the output's.
    `mask` is a function of the inputs and their mask.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(function):
            raise DTypeError(f"Lambda needs a function, but was given {function!r}.")
        self.function = function
        self.mask = mask
        self.arguments = arguments or {}
        self._declared_shape = output_shape
        self._parameters: set[str] = set()
        with contextlib.suppress(ValueError):  # Some builtins have no signature.
            self._parameters = set(inspect.signature(function).parameters)

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        context = {"mask": mask, "training": training}
        wanted = {name: value for name, value in context.items() if name in self._parameters}
        outputs = converted(self.function)(inputs, **(wanted | self.arguments))
        declared = self._declared_shape
        if callable(declared):
            shapes = nest.map_structure(lambda x: tuple(x.shape), inputs)
            return _with_shapes(outputs, declared(shapes), ())
        return outputs if declared is None else _with_shapes(outputs, declared, (None,))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def get_config(self) -> dict[str, Any]:
        own = {
            "function": self.function,
            "output_shape": self._declared_shape,
            "mask": self.mask,
            "arguments": self.arguments,
        }
        return {**super().get_config(), **plain(own)}

    @classmethod
    def from_config(cls, config: dict[str, Any], /) -> Self:
        """A config gives an activation by its bare name."""
        if isinstance(config["function"], str):
            config = {**config, "function": activations.get(config["function"])}
        return super().from_config(config)


class Wrapper(Layer):
    """A base for your own layers that hold one other, as `self.layer`."""

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(layer, Layer):
            raise DTypeError(f"{type(self).__name__} needs a layer, but was given {layer!r}.")
        self.layer = layer

    def build(self, input_shape: Any = None) -> None:
        self.layer.build(input_shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "layer": plain(self.layer)}


def _with_shapes(outputs: Any, shapes: Any, batch: tuple[None, ...]) -> Any:
    if isinstance(outputs, dict):
        return {key: _with_shapes(part, shapes[key], batch) for key, part in outputs.items()}
    if isinstance(outputs, (list, tuple)):
        parts = [_with_shapes(*pair, batch) for pair in zip(outputs, shapes, strict=True)]
        return nest.pack_sequence_as(outputs, nest.flatten(parts))
    return arrays.ensure_shape(outputs, [*batch, *TensorShape(shapes)])


def batches_of(data: Any) -> Iterator[Any] | None:
    """For `adapt`: the inputs of each batch, or None if `data` is itself one array."""
    is_list = isinstance(data, (list, tuple))
    if is_tensor(data) or hasattr(data, "__array__"):
        return None
    if is_list and not any(
        hasattr(leaf, "shape") and leaf.shape for leaf in nest.flatten(data[:1])
    ):
        return None
    batches = data if hasattr(data, "__iter__") else map(data.__getitem__, range(len(data)))
    return (batch[0] if _has_labels(batch) else batch for batch in batches)


def _has_labels(batch: Any) -> bool:
    return isinstance(batch, tuple) or (isinstance(batch, list) and hasattr(batch[0], "shape"))


def add(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new `Add` layer on `inputs`."""
    return layers.Add(**kwargs)(inputs)


def subtract(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new `Subtract` layer on `inputs`."""
    return layers.Subtract(**kwargs)(inputs)


def multiply(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new `Multiply` layer on `inputs`."""
    return layers.Multiply(**kwargs)(inputs)


def average(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new `Average` layer on `inputs`."""
    return layers.Average(**kwargs)(inputs)


def maximum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new `Maximum` layer on `inputs`."""
    return layers.Maximum(**kwargs)(inputs)


def minimum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new `Minimum` layer on `inputs`."""
    return layers.Minimum(**kwargs)(inputs)


def concatenate(inputs: Sequence[Any], axis: int = -1, **kwargs: Any) -> Any:
    """Calls a new `Concatenate` layer on `inputs`."""
    return layers.Concatenate(axis, **kwargs)(inputs)


def dot(inputs: Sequence[Any], axes: Any = -1, **kwargs: Any) -> Any:
    """Calls a new `Dot` layer on `inputs`."""
    return layers.Dot(axes, **kwargs)(inputs)
