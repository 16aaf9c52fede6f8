"""Ways to steer the conversion of Python's statements."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tideflow.autograph._conversion import call_converted


def do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    """Decorates a function so that it is traced as it is written, with all that it calls."""
    if func is None:
        return do_not_convert
    return functools.wraps(func, updated=())(
        lambda *args, **kwargs: call_converted(func, args, kwargs, enabled=False)
    )


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: Any = None,
    shape_invariants: Sequence[tuple[Any, Any]] = (),
) -> None:
    """As the first statement of a loop over tensors, gives it these arguments of `tf.while_loop`.

    `shape_invariants` has pairs of a variable and the shape that it keeps. The conversion reads the
    call from the source, so where Python itself runs the loop there is nothing to do.
    """
