"""Python's `if`, `for` and `while` on tensors, which `tf.function` makes branches and loops."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Any

from tideflow.autograph import experimental as experimental
from tideflow.autograph._conversion import call_converted
from tideflow.autograph._source import Source
from tideflow.errors import InvalidArgumentError


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Accepts 0, for silence: the conversion keeps no log. `to_code` shows what it does."""
    if level != 0:
        raise InvalidArgumentError("the conversion keeps no log. Use `tf.autograph.to_code`.")


def to_code(entity: Callable[..., Any]) -> str:
    """The source of a function as it is rewritten when its statements meet tensors."""
    from tideflow.autograph._statements import with_operators

    function = getattr(entity, "python_function", entity)
    function = getattr(function, "__func__", function)
    source = Source.of(function) if inspect.isfunction(function) else None
    if source is None:
        raise InvalidArgumentError(f"{entity!r} is not a function whose source can be read.")
    return ast.unparse(with_operators(source))


def to_graph(entity: Callable[..., Any]) -> Callable[..., Any]:
    """A function that converts `entity` whenever it is traced, even under `autograph=False`."""
    return functools.wraps(entity, updated=())(
        lambda *args, **kwargs: call_converted(entity, args, kwargs, enabled=True)
    )
