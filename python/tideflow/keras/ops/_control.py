"""Branches and loops, which work eagerly and compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tideflow import _control


def cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """The result of the function that `pred` picks."""
    return _control.cond(pred, true_fn, false_fn)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    maximum_iterations: Any = None,
) -> Any:
    """`loop_vars` is one value, or a list or a tuple of them."""
    if isinstance(loop_vars, (list, tuple)):
        return tuple(
            _control.while_loop(cond, body, loop_vars, maximum_iterations=maximum_iterations)
        )
    return while_loop(cond, lambda x: (body(x),), (loop_vars,), maximum_iterations)[0]


def fori_loop(lower: Any, upper: Any, body_fun: Callable[[Any, Any], Any], init_val: Any) -> Any:
    """Folds the body over the counts from `lower` up to `upper`."""
    steps = while_loop(
        lambda i, _: i < upper, lambda i, x: (i + 1, body_fun(i, x)), (lower, init_val)
    )
    return steps[1]


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: Any = None,
    reverse: bool = False,
) -> Any:
    """`f` maps a state and a row to the next state and an output. It gives the last state, and the
    outputs stacked."""
    return _control.recur(f, init, xs, steps=length, reverse=reverse)


def map(f: Callable[[Any], Any], xs: Any) -> Any:
    """`f` of each row, stacked."""
    return _control.map_fn(f, xs)


def vectorized_map(function: Callable[[Any], Any], elements: Any) -> Any:
    """The same as `map`."""
    return _control.map_fn(function, elements)
