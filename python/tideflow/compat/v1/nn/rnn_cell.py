"""TensorFlow 1's recurrent cells, with its weights, their names and its order of gates."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tideflow import _core, nest
from tideflow._absent import explain_absent_names
from tideflow._core import v1
from tideflow._shapes import TensorShape
from tideflow.compat.v1._building import making_variables, refuse
from tideflow.compat.v1._scopes import get_variable, run_in, variable_scope

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike


class LSTMStateTuple(NamedTuple):
    c: Any
    h: Any


class RNNCell:
    """The base for your own cells, which have a `state_size` and an `output_size`.

    Define `call(inputs, state)`, which returns `(output, state)` and runs in a variable scope of
    its own, and perhaps `build(input_shape)`. Or define `__call__`, and open a scope yourself.
    """

    state_size: Any
    output_size: Any
    built = False
    _name: str | None = None
    _reuse: Any = None

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        _reuse: Any = None,
    ) -> None:
        self._name, self._reuse = name, _reuse
        self._weight_options: dict[str, Any] = {"trainable": trainable, "dtype": dtype}

    @property
    def name(self) -> str:
        words = re.sub("(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", type(self).__name__)
        return self._name or words.lower()

    @functools.cached_property
    def _scope(self) -> v1.Template:
        return v1.template(self.name, self._reuse, False)

    def _settle_in(self, scope: Any) -> None:
        if scope is not None:
            with variable_scope(scope) as entered:
                self._scope.settle_in(entered._native)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        def step() -> Any:
            if not self.built:
                self.build(nest.map_structure(lambda x: x.shape, inputs))
                self.built = True
            return self.call(inputs, state)

        self._settle_in(scope)
        with v1.implicit_graph((inputs, state)):
            return run_in(self._scope, step)

    def build(self, inputs_shape: Any) -> None:
        """May make the weights, with `add_weight`."""

    def call(self, inputs: Any, state: Any) -> Any:
        raise NotImplementedError("an RNNCell must define `call(inputs, state)`.")

    def add_weight(self, name: str, shape: Any, **options: Any) -> _core.Variable:
        """`get_variable`, for `build`."""
        return get_variable(name, shape, **getattr(self, "_weight_options", {}) | options)

    add_variable = add_weight

    def zero_state(self, batch_size: Any, dtype: DTypeLike) -> Any:
        def as_size(size: Any) -> Any:
            return np.array(size.as_list(), "int64") if isinstance(size, TensorShape) else int(size)

        return v1.zeros_of_size(nest.map_structure(as_size, self.state_size), batch_size, dtype)

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        if inputs is not None:
            batch_size, dtype = _core.arrays.shape(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)

    @property
    def variables(self) -> list[_core.Variable]:
        return self._scope.variables()

    @property
    def trainable_variables(self) -> list[_core.Variable]:
        return [variable for variable in self.variables if variable.trainable]

    weights, trainable_weights = variables, trainable_variables


class _NativeCell(RNNCell):
    _native: v1.Cell

    @functools.cached_property
    def _scope(self) -> v1.Template:
        return self._native.scope()

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        self._settle_in(scope)
        with making_variables(inputs, state):
            output, state = self._native.step(inputs, state)
        return output, self._as_state(state)

    def _as_state(self, state: Any) -> Any:
        return state


class BasicRNNCell(_NativeCell):
    """`activation([inputs, state] kernel + bias)`"""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: str | None = None
    ) -> None:
        self.state_size = self.output_size = num_units
        options = v1.cell_options(activation or "tanh", None, None, name or "", reuse)
        self._native = v1.basic_rnn_cell(num_units, options)


class GRUCell(_NativeCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
    ) -> None:
        self.state_size = self.output_size = num_units
        initializers = kernel_initializer, bias_initializer
        options = v1.cell_options(activation or "tanh", *initializers, name or "", reuse)
        self._native = v1.gru_cell(num_units, options)


class LSTMCell(_NativeCell):
    """Its state is an `LSTMStateTuple`, or else c and h side by side."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        *,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
    ) -> None:
        self.output_size = num_proj or num_units
        sizes = LSTMStateTuple(num_units, self.output_size)
        self.state_size = sizes if state_is_tuple else sum(sizes)
        options = v1.cell_options(activation or "tanh", initializer, None, name or "", reuse)
        extras = use_peepholes, cell_clip, num_proj, proj_clip
        self._native = v1.lstm_cell(num_units, options, forget_bias, state_is_tuple, *extras)

    def _as_state(self, state: Any) -> Any:
        return LSTMStateTuple(*state) if isinstance(self.state_size, tuple) else state


class BasicLSTMCell(LSTMCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            num_units,
            forget_bias=forget_bias,
            state_is_tuple=state_is_tuple,
            activation=activation,
            reuse=reuse,
            name=name or "basic_lstm_cell",
        )


class MultiRNNCell(_NativeCell):
    """Each cell's output is the next one's input. The state is the tuple of theirs."""

    def __init__(self, cells: Sequence[Any], state_is_tuple: bool = True) -> None:
        refuse("MultiRNNCell", **{"state_is_tuple=False": not state_is_tuple})
        self._cells = [as_cell(cell) for cell in cells]
        self._native = v1.multi_rnn_cell(self._cells)
        self.state_size = tuple(cell.state_size for cell in self._cells)
        self.output_size = self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: DTypeLike) -> Any:
        return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)

    def _as_state(self, state: Any) -> Any:
        return tuple(state)


class _Wrapper(_NativeCell):
    def __init__(self, cell: Any) -> None:
        self.wrapped_cell = as_cell(cell)
        self.state_size, self.output_size = cell.state_size, cell.output_size

    @functools.cached_property
    def _scope(self) -> v1.Template:
        scope: v1.Template = self.wrapped_cell._scope
        return scope

    def zero_state(self, batch_size: Any, dtype: DTypeLike) -> Any:
        return self.wrapped_cell.zero_state(batch_size, dtype)


class DropoutWrapper(_Wrapper):
    """Each probability may be a placeholder. That of the state spares an LSTM's `c`."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: TensorLike = 1.0,
        output_keep_prob: TensorLike = 1.0,
        state_keep_prob: TensorLike = 1.0,
        variational_recurrent: bool = False,
        *,
        seed: int | None = None,
    ) -> None:
        refuse("DropoutWrapper", variational_recurrent=variational_recurrent)
        super().__init__(cell)
        keep = input_keep_prob, output_keep_prob, state_keep_prob
        self._native = v1.dropout_wrapper(self.wrapped_cell, *keep, seed)


class ResidualWrapper(_Wrapper):
    """Adds the inputs to the output."""

    def __init__(self, cell: Any) -> None:
        super().__init__(cell)
        self._native = v1.residual_wrapper(self.wrapped_cell)


class _KerasCell(RNNCell):
    def __init__(self, cell: Any) -> None:
        self._cell = cell
        self.state_size, self.output_size = cell.state_size, cell.output_size

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        output, after = self._cell(inputs, state if nest.is_nested(state) else [state])
        return output, nest.pack_sequence_as(state, nest.flatten(after))


def as_cell(cell: Any) -> Any:
    """A cell of Keras's gets this module's interface."""
    is_keras = isinstance(cell, _core.Module) and not hasattr(cell, "zero_state")
    return _KerasCell(cell) if is_keras else cell


explain_absent_names(__name__)
