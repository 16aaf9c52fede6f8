"""Keras's protocol for cells, as the library's adapter calls it."""

from __future__ import annotations

import inspect
from typing import Any

from tideflow import nest
from tideflow._core import Layer, Tensor
from tideflow._core.arrays import zeros
from tideflow._core.recurrent import _Cell
from tideflow._shapes import TensorShape
from tideflow.errors import InvalidArgumentError


def needs_adapter(cell: Any) -> bool:
    """False for a cell that the library implements. Raises for what is no cell at all."""
    if isinstance(cell, _Cell):
        methods = (type(cell).call, type(cell).get_initial_state)
        return any(inspect.isfunction(method) for method in methods)
    if not isinstance(cell, Layer):
        raise InvalidArgumentError(f"A cell must be a `keras.layers.Layer`, but got {cell!r}.")
    if not {"state_size", "get_initial_state"} & set(dir(cell)):
        raise InvalidArgumentError(
            f"{type(cell).__name__} is not a cell: it needs a `state_size`, which is the width of "
            "its state or a list of such widths."
        )
    return True


def initial_state(cell: Any, batch_size: int | Tensor) -> Any:
    if hasattr(cell, "get_initial_state"):
        method = cell.get_initial_state
        # Cells written for Keras 2 also take the dtype.
        takes_dtype = inspect.ismethod(method) and "dtype" in inspect.signature(method).parameters
        return method(batch_size=batch_size, **({"dtype": cell.dtype} if takes_dtype else {}))

    def zero_state(size: Any) -> Tensor:
        sizes = list(size) if isinstance(size, TensorShape) else [size]
        if None in sizes:
            raise InvalidArgumentError(
                f"The `state_size` of {type(cell).__name__} is {cell.state_size}, but every size "
                "must be known."
            )
        return zeros([batch_size, *sizes], cell.dtype)

    return nest.map_structure(zero_state, cell.state_size)


def output_size(cell: Any) -> Any:
    size = getattr(cell, "output_size", None)
    return nest.flatten(cell.state_size)[0] if size is None else size


def step(cell: Layer, inputs: Any, states: Any, named: dict[str, Any]) -> Any:
    """A single state comes in a list too."""
    result = cell(inputs, [states] if isinstance(states, Tensor) else states, **named)
    if not isinstance(result, (list, tuple)) or len(result) != 2:
        raise InvalidArgumentError(
            f"The `call` of {type(cell).__name__} must return its output and its next states."
        )
    return result
