"""`while` and `for`. On tensors and datasets they make a `while_loop`."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tideflow import _core, nest
from tideflow._core import control
from tideflow._core.data import Dataset, Iterator, TracedPass
from tideflow._shapes import TensorShape
from tideflow.autograph._branches import and_, if_stmt, is_graph_tensor
from tideflow.autograph._builtins import TracedIterator, as_predicate, is_traced
from tideflow.autograph._iterables import Counting, rows_of
from tideflow.autograph._variables import (
    State,
    Undefined,
    can_be_traced,
    describe,
    has_same_structure,
    label,
    placeholder_like,
)
from tideflow.errors import DTypeError, OperatorNotAllowedInGraphError

_Test = Callable[[], Any]


class _FoundFirstValue(BaseException):
    """The body assigns a variable that had no value, so the loop is traced anew to carry it."""

    def __init__(self, models: dict[int, Any]) -> None:
        #: What the body left in each such variable, by its index.
        self.models = models


def _is_missing(value: Any) -> bool:
    return value is None or isinstance(value, Undefined)


class _GraphLoop:
    """Carries the tensors and numbers among the variables. Their other parts must not change."""

    def __init__(self, state: State, options: dict[str, Any]) -> None:
        self._state = state
        self._before = list(state.get())
        self._maximum_iterations = options.get("maximum_iterations")
        #: By the identity of a leaf.
        self._invariants = {
            id(leaf): shape
            for value, shapes in options.get("shape_invariants", ())
            for leaf, shape in zip(nest.flatten(value), _shapes_for(value, shapes), strict=True)
        }

    def run(self, first_test: Any, test: _Test, body: Callable[[], None]) -> None:
        """`first_test` is what `test` gave before the loop. It may have effects."""
        first = as_predicate(first_test)
        follows_step = False

        def step(carried: Sequence[Any]) -> list[Any]:
            nonlocal follows_step
            self._assign(carried)
            body()
            values = self._checked(self._state.get())
            follows_step = True
            return self._carried(values)

        def condition(carried: Sequence[Any]) -> Any:
            nonlocal follows_step
            if not follows_step:
                return first
            follows_step = False
            self._assign(carried)
            return as_predicate(test())

        while True:
            initial = self._carried(self._before)
            try:
                last = control.while_loop(
                    condition,
                    step,
                    initial,
                    [self._invariants.get(id(leaf)) for leaf in initial],
                    self._maximum_iterations,
                    self._names(),
                )
            except _FoundFirstValue as found:
                # Here, because a tensor that is made in the body cannot leave it.
                for index, model in found.models.items():
                    self._start_with_placeholder(index, model)
                continue
            return self._assign(last)

    def _carried(self, values: Sequence[Any]) -> list[Any]:
        pairs = zip(nest.flatten(self._before), nest.flatten(list(values)), strict=True)
        return [leaf for first, leaf in pairs if can_be_traced(first)]

    def _names(self) -> list[str]:
        return [
            f"{label(name)}[{index}]" if nest.is_nested(value) else label(name)
            for name, value in zip(self._state.names, self._before, strict=True)
            for index, leaf in enumerate(nest.flatten(value))
            if can_be_traced(leaf)
        ]

    def _assign(self, carried: Sequence[Any]) -> None:
        rest = iter(carried)
        self._state.set(
            nest.map_structure(lambda x: next(rest) if can_be_traced(x) else x, self._before)
        )

    def _checked(self, values: Sequence[Any]) -> Sequence[Any]:
        """What a step leaves in the variables."""
        found = [i for i, x in enumerate(values) if _is_missing(self._before[i]) > _is_missing(x)]
        if found:
            for leaf in nest.flatten(list(values)):
                if isinstance(leaf, control.TensorArray):
                    leaf.mark_used()
            raise _FoundFirstValue({index: values[index] for index in found})
        for name, before, after in zip(self._state.names, self._before, values, strict=True):
            if not (_is_missing(before) and _is_missing(after)):
                _require_carriable(name, before, after)
        return values

    def _start_with_placeholder(self, index: int, model: Any) -> None:
        self._before[index] = first = placeholder_like(model)
        for leaf, like in zip(nest.flatten(first), nest.flatten(model), strict=True):
            if _core.is_tensor(like):
                self._invariants[id(leaf)] = like.shape


def _shapes_for(value: Any, shapes: Any) -> list[Any]:
    if not nest.is_nested(value):
        return [TensorShape(getattr(shapes, "shape", shapes))]
    return nest.flatten(shapes)


def _require_carriable(name: str, before: Any, after: Any) -> None:
    if has_same_structure(before, after) and all(
        can_be_traced(b) if can_be_traced(a) else a is b
        for a, b in zip(nest.flatten(before), nest.flatten(after), strict=True)
    ):
        return
    raise DTypeError(
        f"'{label(name)}' is {describe(before)} before a loop on tensors, and {describe(after)} "
        "after a step. A loop can change only tensors and numbers, and not their structure. To "
        "collect values, use a tf.TensorArray."
    )


def while_stmt(
    test: _Test,
    body: Callable[[], None],
    get_state: Any,
    set_state: Any,
    names: tuple[str, ...],
    options: dict[str, Any],
) -> None:
    """Python takes the steps until the test gives a tensor."""
    while not is_graph_tensor(goes_on := test()):
        if not goes_on:
            return
        body()
    _GraphLoop(State(get_state, set_state, names), options).run(goes_on, test, body)


def _count(counting: Counting, stays: _Test | None, body: Any, state: State, options: Any) -> None:
    count = counting.start

    def set_state(values: Sequence[Any]) -> None:
        nonlocal count
        count = values[0]
        state.set(values[1:])

    def test() -> Any:
        return counting.goes_on(count) if stays is None else counting.goes_on(count) & stays()

    def step() -> None:
        nonlocal count
        body(counting.item(count))
        count = count + counting.stride

    counted = State(lambda: (count, *state.get()), set_state, ("the count", *state.names))
    _GraphLoop(counted, options).run(test(), test, step)


def _read(steps: TracedPass, stays: _Test | None, body: Any, state: State, options: Any) -> None:
    def test() -> Any:
        return steps.advance() if stays is None else and_(stays, steps.advance)

    _GraphLoop(state, options).run(test(), test, lambda: body(steps.element()))


def _unroll(items: Any, stays: _Test, body: Any, state: State) -> None:
    """After a `break` that depends on a tensor, each further step is a branch."""
    goes_on = stays()
    if not is_traced(goes_on) and not goes_on:
        return
    for item in items:
        if_stmt(goes_on, functools.partial(body, item), lambda: None, *state, len(state.names))
        if not is_traced(goes_on := stays()):
            if not goes_on:
                return
        elif isinstance(items, (itertools.count, itertools.cycle, itertools.repeat)):
            raise OperatorNotAllowedInGraphError(
                f"a loop over {items!r} cannot end on a tensor. Use `while` or tf.range."
            )


def for_stmt(
    items: Any,
    stays: _Test | None,
    body: Callable[[Any], None],
    get_state: Any,
    set_state: Any,
    names: tuple[str, ...],
    options: dict[str, Any],
) -> None:
    """`stays` is false after a `break` or a `return`."""
    state = State(get_state, set_state, names)
    if is_graph_tensor(items):
        _count(rows_of(items), stays, lambda rows: body(rows[0]), state, options)
    elif isinstance(items, Counting):
        _count(items, stays, body, state, options)
    elif isinstance(items, TracedIterator):
        _read(items.steps, stays, body, state, options)
    elif isinstance(items, (Dataset, Iterator)) and not _core.executing_eagerly():
        steps = TracedPass(items)
        _read(steps, stays, body, state, options)
        steps.close()
    elif stays is not None:
        _unroll(items, stays, body, state)
    else:
        for item in items:
            body(item)
