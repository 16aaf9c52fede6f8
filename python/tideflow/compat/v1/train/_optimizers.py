"""TensorFlow 1's optimizers, whose formulas, defaults and variable names differ from Keras's.

A setting may be a number, a tensor, a variable or a function. `use_locking` is a hint with no
effect, as are `gate_gradients`, `aggregation_method` and `colocate_gradients_with_ops`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tideflow import _core, nest
from tideflow._autodiff import GradientTape
from tideflow._core import Tensor, v1

_Pairs = list[tuple[Any, _core.Variable]]


class Optimizer:
    """Adds the ops of a training step to a graph. In eager code it takes the step at once."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)
    _native: v1.Optimizer

    def minimize(
        self,
        loss: Any,
        global_step: _core.Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Any:
        """An operation that takes one step, and then adds 1 to `global_step`."""
        pairs = self.compute_gradients(
            loss, var_list=var_list, aggregation_method=aggregation_method, grad_loss=grad_loss
        )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> _Pairs:
        """Pairs of a gradient, or None, and its variable; by default of all that are trainable.

        In eager code `loss` is a function.
        """
        variables = None if var_list is None else nest.flatten(list(var_list))
        if not callable(loss):
            return list(v1.compute_gradients(loss, variables, grad_loss))
        with GradientTape() as tape:
            value = loss()
        variables = list(tape.watched_variables()) if variables is None else variables
        return list(zip(tape.gradient(value, variables, grad_loss), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, _core.Variable]],
        global_step: _core.Variable | None = None,
        name: str | None = None,
    ) -> Tensor | None:
        pairs = list(grads_and_vars)
        gradients, variables = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        step = self._native.apply_gradients(gradients, variables, global_step, name or "")
        return step if v1.belongs_to_graph(step) or not _core.executing_eagerly() else None

    def get_name(self) -> str:
        return self._native.name

    def get_slot_names(self) -> list[str]:
        return self._native.slot_names()

    def get_slot(self, var: _core.Variable, name: str) -> _core.Variable | None:
        return self._native.slot(var, name)

    def variables(self) -> list[_core.Variable]:
        """Those that it has made."""
        return self._native.variables()


class GradientDescentOptimizer(Optimizer):
    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        self._native = v1.gradient_descent(learning_rate, name)


class MomentumOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        self._native = v1.momentum(learning_rate, momentum, use_nesterov, name)


class AdamOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        self._native = v1.adam(learning_rate, beta1, beta2, epsilon, name)


class RMSPropOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        self._native = v1.rmsprop(learning_rate, decay, momentum, epsilon, centered, name)


class AdagradOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        self._native = v1.adagrad(learning_rate, initial_accumulator_value, name)


class AdadeltaOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        self._native = v1.adadelta(learning_rate, rho, epsilon, name)


class FtrlOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: Any = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
    ) -> None:
        penalties = l1_regularization_strength, l2_regularization_strength
        self._native = v1.ftrl(
            learning_rate, learning_rate_power, initial_accumulator_value, *penalties, name
        )
