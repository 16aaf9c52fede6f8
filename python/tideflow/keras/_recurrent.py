"""Keras's spellings of an `RNN` over a stock cell, and of two that go opposite ways."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

from tideflow._cloning import clone
from tideflow._core import Layer
from tideflow._core.recurrent import RNN, GRUCell, LSTMCell, SimpleRNNCell, _Bidirectional
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tideflow.types import DTypeLike


class _StockRNN(RNN):
    _cell_type: ClassVar[type[Layer]]
    #: The cell's options, such as `units`, are the layer's too.
    _cell_options: frozenset[str] = frozenset()

    def __init__(
        self,
        *cell_arguments: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        zero_output_for_mask: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        input_shape: Any = None,
        **cell_options: Any,
    ) -> None:
        with self._speaking_for_cell():
            cell = self._cell_type(*cell_arguments, dtype=dtype, **cell_options)
        super().__init__(
            cell,
            return_sequences,
            return_state,
            go_backwards,
            stateful,
            unroll,
            zero_output_for_mask,
            name=name,
            trainable=trainable,
            input_shape=input_shape,
        )
        self._cell_options = frozenset(name for name in vars(cell) if not name.startswith("_"))

    @contextmanager
    def _speaking_for_cell(self) -> Iterator[None]:
        """Has errors name this layer, since the user made no cell."""
        try:
            yield
        except (TypeError, AttributeError) as error:
            error.args = (str(error).replace(self._cell_type.__name__, type(self).__name__),)
            raise

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._cell_options:
            with self._speaking_for_cell():
                setattr(self.cell, name, value)
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name in self._cell_options:
            return getattr(self.cell, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class SimpleRNN(_StockRNN):
    """An `RNN` over a `SimpleRNNCell`. It takes the arguments of both."""

    _cell_type = SimpleRNNCell


class LSTM(_StockRNN):
    """An `RNN` over an `LSTMCell`. It takes the arguments of both."""

    _cell_type = LSTMCell


class GRU(_StockRNN):
    """An `RNN` over a `GRUCell`. It takes the arguments of both."""

    _cell_type = GRUCell


class Bidirectional(_Bidirectional):
    """Runs `layer` forwards and a copy with its own weights backwards, and merges their outputs.

    `merge_mode` is "concat", "sum", "mul", "ave", or None for a list of both.
    """

    def __init__(
        self,
        layer: RNN,
        merge_mode: str | None = "concat",
        *,
        backward_layer: RNN | None = None,
        **kwargs: Any,
    ) -> None:
        for given in (layer, backward_layer or layer):
            if not isinstance(given, RNN):
                raise InvalidArgumentError(f"Bidirectional wraps an RNN, but got {given!r}.")
        if backward_layer is None:
            backward_layer = clone(layer)
            backward_layer.go_backwards = True
        super().__init__(layer, backward_layer, merge_mode, **kwargs)
