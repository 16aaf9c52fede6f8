"""Keras's spellings of an `RNN` over a stock cell, and of two that go opposite ways."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from tideflow._cloning import clone
from tideflow._core import Layer
from tideflow._core.recurrent import RNN, GRUCell, LSTMCell, SimpleRNNCell, _Bidirectional
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike


class _StockRNN(RNN):
    _cell_type: ClassVar[type[Layer]]

    def __init__(
        self,
        *cell_arguments: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        zero_output_for_mask: bool = False,
        use_cudnn: bool | str = "auto",
        name: str | None = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        input_shape: Any = None,
        **cell_options: Any,
    ) -> None:
        if use_cudnn not in ("auto", False):
            raise InvalidArgumentError('There is no cuDNN, so `use_cudnn` must be "auto" or False.')
        super().__init__(
            self._cell_type(*cell_arguments, dtype=dtype, **cell_options),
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

    def __getattr__(self, name: str) -> Any:
        """The cell's options, such as `units`, are the layer's too."""
        if name != "cell" and not name.startswith("_") and name in vars(self.cell):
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
    """Runs a copy of `layer` each way, with its own weights, and merges their outputs.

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
        forward_layer = clone(layer)
        forward_layer.go_backwards = layer.go_backwards
        if backward_layer is None:
            backward_layer = clone(layer)
            backward_layer.go_backwards = True
        super().__init__(forward_layer, backward_layer, merge_mode, **kwargs)
