"""Tapes and custom gradients on nests."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from tideflow import _core, nest
from tideflow._core import Tensor, Variable
from tideflow.autograph._conversion import converted
from tideflow.errors import DTypeError, FailedPreconditionError, InvalidArgumentError


class UnconnectedGradients(enum.Enum):
    """The gradient with respect to a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


class GradientTape:
    """Records the ops in its `with` block that depend on what it watches, to differentiate them.

    Args:
        persistent: Allows more than one call of `gradient`.
        watch_accessed_variables: Watches every trainable variable that is read.
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._options = bool(persistent), bool(watch_accessed_variables)
        self._entered: _core.Tape | None = None

    @property
    def _tape(self) -> _core.Tape:
        if self._entered is None:
            raise FailedPreconditionError("the tape has not recorded. Use it in a `with` block.")
        return self._entered

    def __enter__(self) -> Self:
        if self._entered is None:
            self._entered = _core.Tape(*self._options)
        elif self._entered.is_recording():
            raise InvalidArgumentError("the tape is already recording.")
        else:
            self._entered.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._tape.stop()

    def watch(self, tensor: Any) -> None:
        """Watches a floating-point tensor or variable, or a nest of them."""
        for source in nest.flatten(tensor):
            self._tape.watch(source)

    def watched_variables(self) -> tuple[Variable, ...]:
        """In the order in which they were first watched."""
        return tuple(self._tape.watched_variables())

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Leaves the ops of a `with` block off this tape."""
        if not self._tape.is_recording():
            raise FailedPreconditionError("the tape is not recording, so it cannot stop.")
        self._tape.stop()
        try:
            yield
        finally:
            self._tape.start()

    def reset(self) -> None:
        """Forgets all that was watched and recorded."""
        self._tape.reset()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
    ) -> Any:
        """The gradients of the sum of the targets, in the structure of `sources`.

        `output_gradients` weighs each target. Unless the tape is persistent, this frees it.
        """
        targets = nest.flatten(target)
        if not any(map(_core.is_tensor, targets)):
            raise DTypeError(f"the target must be a tensor or a nest of them, not {target!r}.")
        if output_gradients is None:
            weights = []
        else:
            weights = (
                nest.flatten(output_gradients) if nest.is_nested(target) else [output_gradients]
            )
            if len(weights) == 1 and isinstance(weights[0], (list, tuple)):
                weights = _only_tensor(weights[0])
        zeros = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
        targets = [self._read(y) if isinstance(y, Variable) else y for y in targets]
        gradients = self._tape.gradient(targets, nest.flatten(sources), weights, zeros)
        return nest.pack_sequence_as(sources, gradients)

    def jacobian(self, target: Tensor, sources: Tensor | Variable) -> Tensor | None:
        """For a target [t...] and a source [s...], the derivatives [t..., s...]."""
        return self._tape.jacobian(target, sources, batched=False)

    def batch_jacobian(self, target: Tensor, source: Tensor | Variable) -> Tensor | None:
        """For a target [batch, t...] and a source [batch, s...], each example's derivatives."""
        return self._tape.jacobian(target, source, batched=True)

    def _read(self, variable: Variable) -> Tensor:
        """Reads it on this tape, which connects the value to the variable."""
        with contextlib.nullcontext() if self._tape.is_recording() else self:
            return variable.value()


def _only_tensor(values: Any) -> list[Any]:
    """The weight of a lone target may come in a list of its own, or be a list of numbers."""
    return list(values) if len(values) == 1 and _core.is_tensor(values[0]) else [values]


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates `f`, which returns its result and a function that gives its gradients.

    That function takes the gradient of each output, and returns that of each positional argument.
    If `f` reads trainable variables, it must take `variables=` too, and return a pair: those
    gradients, and a list with one for each variable. It may leave out the gradients of arguments
    that were passed by keyword after some positional ones.
    """

    @functools.wraps(f)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        positional = len(_input_places(nest.flatten(args)))
        if kwargs:
            bound = inspect.signature(f).bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs
        leaves = nest.flatten(args)
        places = _input_places(leaves)
        structure = None

        def body(inputs: list[Tensor]) -> tuple[list[Any], Callable[..., list[Any]]]:
            nonlocal structure
            for place, tensor in zip(places, inputs, strict=True):
                if not isinstance(leaves[place], (int, float)):
                    leaves[place] = tensor
            result, rule = converted(f)(*nest.pack_sequence_as(args, leaves), **kwargs)
            structure = result
            return nest.flatten(result), functools.partial(
                _apply_rule, rule, positional, len(places)
            )

        outputs = _core.custom_gradient([_core.convert_to_tensor(leaves[i]) for i in places], body)
        return nest.pack_sequence_as(structure, outputs)

    return wrapped


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates `f` to trade time for memory: a tape keeps only its inputs.

    The gradient computes the rest again, with the same random draws and variable values, and
    repeats no assignment or summary. Under a tape `f` is traced, even eagerly, as the body of a
    `tf.function` is.
    """

    @functools.wraps(f, updated=())
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return _core.control.call_and_recompute(lambda: converted(f)(*args, **kwargs))

    return wrapped


def _input_places(leaves: list[Any]) -> list[int]:
    """Other leaves, such as `self`, have no gradient."""
    kinds = (Tensor, Variable, np.ndarray, np.generic, int, float)
    return [i for i, leaf in enumerate(leaves) if isinstance(leaf, kinds)]


def _apply_rule(
    rule: Callable[..., Any],
    positional: int,
    inputs: int,
    upstream: list[Tensor],
    variables: list[Variable],
) -> list[Any]:
    def for_all_inputs(gradients: Any) -> list[Any]:
        flat = nest.flatten(gradients)
        return flat + [None] * (inputs - positional) if len(flat) == positional else flat

    if not variables:
        return for_all_inputs(converted(rule)(*upstream))
    try:
        inspect.signature(rule).bind(*upstream, variables=variables)
    except TypeError:
        names = ", ".join(variable.path for variable in variables)
        raise DTypeError(
            f"the function reads variables ({names}), so its gradient must take `variables=`."
        ) from None
    of_inputs, of_variables = converted(rule)(*upstream, variables=variables)
    return [*for_all_inputs(of_inputs), *of_variables]
