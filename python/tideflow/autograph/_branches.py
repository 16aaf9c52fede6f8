"""`if`, conditional expressions, `and`, `or` and `not`. On a traced tensor they make a `cond`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tideflow import _core, dtypes, nest
from tideflow._core import Tensor, arrays, control, math
from tideflow.autograph._builtins import as_predicate, is_traced
from tideflow.autograph._variables import (
    PartlyDefined,
    State,
    Undefined,
    can_be_traced,
    describe,
    has_same_structure,
    is_exit_flag,
    is_return_value,
    label,
    placeholder_like,
)
from tideflow.errors import DTypeError, InvalidArgumentError


class _Arm:
    """One branch. It is traced on its own, so that both are known before the `cond` is built."""

    def __init__(self, run: Callable[[], Sequence[Any]]) -> None:
        self.values: list[Any] = []
        self._traced: list[Any] = []
        #: What it gives to the `cond`, by the name that errors use.
        self.results: dict[str, Any] = {}

        def trace() -> list[Any]:
            self.values = list(run())
            leaves = nest.flatten(self.values)
            self._traced = [x for x in leaves if isinstance(x, (Tensor, control.TensorArray))]
            return self._traced

        self._block = control.TracedBlock(trace)

    def __call__(self) -> dict[str, Any]:
        replayed = dict(zip(map(id, self._traced), self._block(), strict=True))
        return {key: replayed.get(id(leaf), leaf) for key, leaf in self.results.items()}


def _mismatch(name: str, first: Any, second: Any) -> Exception:
    return DTypeError(
        f"'{label(name)}' is {describe(first)} in one branch of an `if` on a tensor, and "
        f"{describe(second)} in the other. Both must be tensors or numbers, in the same structure."
    )


def _fill_in(names: Sequence[str], arm: _Arm, other: _Arm) -> None:
    """Gives an arm the values that it lacks, where nothing can read them."""
    has_returned = any(
        is_exit_flag(name) and value is True for name, value in zip(names, arm.values, strict=True)
    )
    for index, name in enumerate(names):
        value, model = arm.values[index], other.values[index]
        if not isinstance(value, Undefined) or isinstance(model, Undefined):
            continue
        if has_returned or is_return_value(name):
            arm.values[index] = placeholder_like(model)
        elif name.isidentifier():
            arm.values[index] = other.values[index] = PartlyDefined(name)
        else:
            raise PartlyDefined(name).error()


def _as_tensor_beside(name: str, value: Any, other: Any) -> Any:
    """A Python number takes the dtype that the other branch gives."""
    if not isinstance(value, (int, float)):
        return value
    dtype = other.dtype if _core.is_tensor(other) else float if type(other) is float else None
    try:
        return _core.convert_to_tensor(value, dtype)
    except InvalidArgumentError:
        raise DTypeError(
            f"'{label(name)}' is {value!r} in one branch of an `if` on a tensor, and "
            f"{describe(other)} in the other. Both must have the same dtype."
        ) from None


def _merge(name: str, values: tuple[Any, Any], arms: tuple[_Arm, _Arm]) -> Callable[[Any], Any]:
    """Has the arms give what differs. Returns what makes the variable of the `cond`'s results."""
    first, second = values
    if first is second or isinstance(first, Undefined):
        return lambda results: second if isinstance(second, PartlyDefined) else first
    if not has_same_structure(first, second):
        raise _mismatch(name, first, second)
    leaves = nest.flatten(first)
    keys = {}
    for index, (a, b) in enumerate(zip(leaves, nest.flatten(second), strict=True)):
        if a is b or (type(a) is type(b) and type(a) in (int, float, str) and a == b):
            continue
        if not (can_be_traced(a) and can_be_traced(b)):
            raise _mismatch(name, a, b)
        keys[index] = key = f"{label(name)}[{index}]" if nest.is_nested(first) else label(name)
        arms[0].results[key] = _as_tensor_beside(name, a, b)
        arms[1].results[key] = _as_tensor_beside(name, b, a)
    return lambda results: nest.pack_sequence_as(
        first, [results[keys[i]] if i in keys else leaf for i, leaf in enumerate(leaves)]
    )


def _choose(test: Any, names: Sequence[str], *branches: Callable[[], Sequence[Any]]) -> list[Any]:
    """The values of the branch that the graph takes."""
    predicate = as_predicate(test)
    first, second = map(_Arm, branches)
    _fill_in(names, first, second)
    _fill_in(names, second, first)
    makers = [
        _merge(name, (a, b), (first, second))
        for name, a, b in zip(names, first.values, second.values, strict=True)
    ]
    results = control.cond(predicate, first, second)
    return [make(results) for make in makers]


def if_stmt(
    test: Any,
    body: Callable[[], None],
    orelse: Callable[[], None],
    get_state: Any,
    set_state: Any,
    names: tuple[str, ...],
    read_later: int,
) -> None:
    if not is_traced(test):
        return body() if test else orelse()
    state = State(get_state, set_state, names)
    before = state.get()

    def run(branch: Callable[[], None]) -> Sequence[Any]:
        state.set(before)
        branch()
        return state.get()[:read_later]

    branches = functools.partial(run, body), functools.partial(run, orelse)
    return state.set((*_choose(test, names[:read_later], *branches), *before[read_later:]))


def if_exp(test: Any, if_true: Callable[[], Any], if_false: Callable[[], Any], text: str) -> Any:
    if not is_traced(test):
        return if_true() if test else if_false()
    return _choose(test, [f"... if {text} else ..."], lambda: [if_true()], lambda: [if_false()])[0]


def is_graph_tensor(value: Any) -> bool:
    """As `is_traced`, but also one with data: a loop on it still belongs in the graph."""
    return _core.is_tensor(value) and not _core.executing_eagerly()


def _logical(first: Callable[[], Any], second: Callable[[], Any], decisive: bool) -> Any:
    """The second operand runs only if the first is not `decisive`."""
    value = first()
    if not is_graph_tensor(value):
        return value if bool(value) == decisive else second()
    if not is_traced(value):
        result = value if bool(value) == decisive else second()
        return _core.convert_to_tensor(result) if isinstance(result, bool) else result
    if value.dtype == dtypes.bool:
        branches = [lambda: decisive, lambda: as_predicate(second())]
        return control.cond(as_predicate(value), *(branches if decisive else reversed(branches)))
    return _either_operand(value, second, decisive)


def _either_operand(number: Any, second: Callable[[], Any], decisive: bool) -> Any:
    """As in Python, `n or 1` is one of the two. Operands that differ in kind give a bool."""
    gives_truth = False

    def other() -> list[Any]:
        nonlocal gives_truth
        value = second()
        if type(value) is int or (type(value) is float and number.dtype.is_floating):
            value = _core.convert_to_tensor(value, number.dtype)
        is_alike = _core.is_tensor(value) and value.dtype == number.dtype
        gives_truth = not (is_alike and value.ndim == number.ndim)
        return [arrays.reshape(as_predicate(value), []) if gives_truth else value]

    goes_on = as_predicate(number)
    test = math.logical_not(goes_on) if decisive else goes_on
    name = "... or ..." if decisive else "... and ..."
    return _choose(test, [name], other, lambda: [decisive if gives_truth else number])[0]


def and_(first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    return _logical(first, second, decisive=False)


def or_(first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    return _logical(first, second, decisive=True)


def not_(value: Any) -> Any:
    return math.logical_not(as_predicate(value)) if is_graph_tensor(value) else not value
