"""The Python variables that a converted statement assigns."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tideflow import _core, nest
from tideflow._core import Tensor, Variable, arrays
from tideflow._core.control import TensorArray
from tideflow.errors import InvalidArgumentError


class Undefined:
    """The value of a variable that has not been assigned."""

    def __init__(self, name: str) -> None:
        self.name = name

    def error(self) -> Exception:
        return UnboundLocalError(f"`{self.name}` is used before it is assigned.")


class PartlyDefined(Undefined):
    """The value of a variable that only one branch has assigned."""

    def error(self) -> Exception:
        return InvalidArgumentError(
            f"'{self.name}' is assigned in only one branch of an `if` on a tensor. It must also be "
            "initialized in the other branch, or before the `if`."
        )


class State(NamedTuple):
    """Reads and assigns them, in the order of their names."""

    get: Callable[[], tuple[Any, ...]]
    set: Callable[[Any], None]
    names: tuple[str, ...]


def is_return_value(name: str) -> bool:
    return re.fullmatch(r"retval_(_\d+)?", name) is not None


def is_exit_flag(name: str) -> bool:
    """Whether it records that `return` has been reached."""
    return re.fullmatch(r"do_return(_\d+)?", name) is not None


def label(name: str) -> str:
    return "the return value" if is_return_value(name) else name


def can_be_traced(leaf: Any) -> bool:
    """Whether a graph can compute it."""
    kinds = (Tensor, Variable, TensorArray, int, float, str, bytes, np.ndarray, np.generic)
    return isinstance(leaf, kinds)


def placeholder_like(value: Any) -> Any:
    """Stands in for `value` on a path that has none. A size that is unknown is 0."""

    def blank(leaf: Any) -> Any:
        if isinstance(leaf, TensorArray):
            return TensorArray(leaf.dtype, 0, dynamic_size=True, element_shape=leaf.element_shape)
        if _core.is_tensor(leaf):
            return arrays.zeros([size or 0 for size in leaf.shape], leaf.dtype)
        return leaf

    return nest.map_structure(blank, value)


def describe(value: Any) -> str:
    if _core.is_tensor(value):
        return f"a {value.dtype.name} tensor of shape {value.shape}"
    return repr(value)


def has_same_structure(first: Any, second: Any) -> bool:
    try:
        nest.assert_same_structure(first, second, check_types=False)
    except ValueError:
        return False
    return True
