"""What losses and metrics share."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from tideflow._cloning import record_arguments
from tideflow._core import distribute, metrics
from tideflow.autograph._conversion import converted


def prepare(subclass: Any) -> None:
    """Runs when a subclass of `Loss` or `Metric` is defined."""
    record_arguments(subclass)
    own = vars(subclass)
    for defined, other in (("reset_state", "reset_states"), ("reset_states", "reset_state")):
        if defined in own and other not in own:
            setattr(subclass, other, own[defined])
    if "update_state" in own:
        subclass.update_state = _matched(own["update_state"])
    if "result" in own and issubclass(subclass, metrics.Metric):
        subclass.result = _combined(own["result"])


def _combined(method: Any) -> Callable[..., Any]:
    """On a replica, the totals must first take in what the others have added."""

    @functools.wraps(method, updated=())
    def result(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        distribute.combine_variables()
        return converted(method.__get__(self, type(self)))(*args, **kwargs)

    return result


def _matched(method: Any) -> Callable[..., Any]:
    """A loop of the user's own calls `update_state` directly, and not through the library."""
    names = ("y_true", "y_pred", "sample_weight")

    @functools.wraps(method, updated=())
    def update_state(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        given = kwargs | dict(zip(names, args, strict=False))
        update = functools.partial(converted(method.__get__(self, type(self))), *args, **kwargs)
        return metrics._update_matched(update, *map(given.get, names))

    return update_state


def name_of(function: Any) -> str:
    """Its key in the logs."""
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    for attribute in ("name", "__name__"):
        if isinstance(name := getattr(function, attribute, None), str):
            return name.strip("<>")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(function).__name__).lower()
