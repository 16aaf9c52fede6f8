"""What follows the global step: learning rates and moving averages."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tideflow import _core
from tideflow._core import Tensor, v1
from tideflow.compat.v1._building import refuse
from tideflow.compat.v1._graph import Graph
from tideflow.compat.v1._variables import trainable_variables
from tideflow.errors import InvalidArgumentError


def get_global_step(graph: Graph | None = None) -> _core.Variable | None:
    """The count of training steps, if the graph has one."""
    with (graph._native if graph else v1.get_default_graph()).as_default():
        return v1.get_global_step()


def get_or_create_global_step(graph: Graph | None = None) -> _core.Variable:
    with graph._native.as_default() if graph else v1.implicit_graph(()):
        return v1.get_or_create_global_step()


def create_global_step(graph: Graph | None = None) -> _core.Variable:
    if get_global_step(graph) is not None:
        raise InvalidArgumentError('"global_step" already exists.')
    return get_or_create_global_step(graph)


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """Its value in a session."""
    return int(sess.run(global_step_tensor))


def _rate(decay: Callable[..., Tensor], name: str | None, *arguments: Any) -> Any:
    """A tensor of the graph or, in eager code, a function that gives the present rate."""
    with v1.implicit_graph(arguments):
        if _core.executing_eagerly():
            return functools.partial(decay, *arguments)
        return v1.named(decay(*arguments), name or "learning_rate")


def _with_decay_rate(decay: Callable[..., Tensor]) -> Callable[..., Any]:
    def rate(
        learning_rate: Any,
        global_step: Any,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
        name: str | None = None,
    ) -> Any:
        """A learning rate that falls with `global_step`: smoothly, or every `decay_steps`."""
        return _rate(decay, name, learning_rate, global_step, decay_steps, decay_rate, staircase)

    return rate


exponential_decay = _with_decay_rate(v1.exponential_decay)
natural_exp_decay = _with_decay_rate(v1.natural_exp_decay)
inverse_time_decay = _with_decay_rate(v1.inverse_time_decay)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: float,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    arguments = learning_rate, global_step, decay_steps, end_learning_rate, power, cycle
    return _rate(v1.polynomial_decay, name, *arguments)


def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: float, alpha: float = 0.0, name: Any = None
) -> Any:
    return _rate(v1.cosine_decay, name, learning_rate, global_step, decay_steps, alpha)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: float,
    t_mul: float = 2.0,
    m_mul: float = 1.0,
    alpha: float = 0.0,
    name: str | None = None,
) -> Any:
    arguments = learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
    return _rate(v1.cosine_decay_restarts, name, *arguments)


def piecewise_constant(
    x: Any, boundaries: Sequence[float], values: Sequence[float], name: str | None = None
) -> Any:
    """`values[i]` up to and including the step `boundaries[i]`, and then the last value."""
    return _rate(v1.piecewise_constant, name, x, [*map(float, boundaries)], [*map(float, values)])


class ExponentialMovingAverage:
    """Moving averages of variables, which they start from, and of tensors, which start at zero."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        refuse("ExponentialMovingAverage", zero_debias=zero_debias)
        self.name = name
        self._native = v1.moving_average(decay, num_updates, name)

    def apply(self, var_list: Iterable[Any] | None = None) -> Tensor:
        """An operation that moves each average; by default, those of the trainable variables."""
        return self._native.apply(trainable_variables() if var_list is None else var_list)

    def average(self, var: Any) -> _core.Variable | None:
        return self._native.average(var)

    def average_name(self, var: _core.Variable) -> str:
        return self._native.average_name(var)

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, _core.Variable]:
        """For a `Saver` that loads the averages into the variables themselves."""
        return self._native.variables_to_restore(moving_avg_variables)
