"""Makes Tideflow's functions build the default graph, as all of TensorFlow 1's did."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, TypeVar, cast

from tideflow import _core, nest
from tideflow._absent import explain_absent_names
from tideflow._core import Tensor, v1
from tideflow.errors import InvalidArgumentError

_Function = TypeVar("_Function", bound=Callable[..., Any])

#: Keywords that TensorFlow 2 renamed in every function that has them.
_RENAMED = {
    "keep_dims": "keepdims",
    "reduction_indices": "axis",
    "squeeze_dims": "axis",
    "dimension": "axis",
    "dim": "axis",
}


def _users_line() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("tideflow.", "contextlib")
    ):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


@contextlib.contextmanager
def making_variables(*arguments: Any) -> Iterator[None]:
    """In the graph, and noting the user's line for an error about reuse."""
    with v1.implicit_graph(arguments), v1.made_at(_users_line()):
        yield


def in_graph(function: _Function) -> _Function:
    """Calls `function` in the graph of its arguments, or in the default one."""

    @functools.wraps(function, updated=())
    def building(*args: Any, **kwargs: Any) -> Any:
        with v1.implicit_graph((args, kwargs)):
            return function(*args, **kwargs)

    return cast(_Function, building)


def _for_any_rank(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    name = kwargs.pop("name", None)
    structure: list[Any] = []

    def flat(positional: Any, values: Any) -> list[Any]:
        structure.append(function(*positional, **dict(zip(kwargs, values, strict=True))))
        return nest.flatten(structure[-1])

    results = v1.for_any_rank(flat, (args, list(kwargs.values())))
    result = nest.pack_sequence_as(structure[0], results)
    return v1.named(result, name) if name and isinstance(result, Tensor) else result


def graph_op(function: _Function, renamed: Mapping[str, str] = _RENAMED) -> _Function:
    """The same for an op, which also takes its older keywords, and tensors of open rank."""

    @functools.wraps(function, updated=())
    def building(*args: Any, **kwargs: Any) -> Any:
        for old in renamed.keys() & kwargs.keys():
            if (value := kwargs.pop(old)) is not None:
                kwargs[renamed[old]] = value
        given = (*args, *kwargs.values())
        with v1.implicit_graph(given):
            if v1.any_open_rank(given) and not any(map(callable, nest.flatten(given))):
                return _for_any_rank(function, args, kwargs)
            result = function(*args, **kwargs)
            return v1.named(result, "") if _is_stray(result) else result

    return cast(_Function, building)


def _is_stray(result: object) -> bool:
    return isinstance(result, Tensor) and not v1.belongs_to_graph(result)


def with_old_keywords(function: _Function, **renamed: str) -> _Function:
    return graph_op(function, _RENAMED | renamed)


def mirror(module_name: str, source: ModuleType, as_ops: bool = True) -> None:
    """Gives a module the public names of `source` that it lacks. Call it as the module ends."""
    members = vars(sys.modules[module_name])
    for name, value in vars(source).items():
        if not name.startswith("_") and name not in members:
            is_function = callable(value) and not isinstance(value, type)
            members[name] = graph_op(value) if is_function and as_ops else value
    explain_absent_names(module_name)


def module_of(name: str, doc: str | None, /, **members: Any) -> Any:
    """A module of `compat.v1` that has only other names for what exists."""
    module = sys.modules[f"{__package__}.{name}"] = ModuleType(f"{__package__}.{name}", doc)
    vars(module).update(members)
    explain_absent_names(module.__name__)
    return module


def mirrored(name: str, source: ModuleType, /, **members: Any) -> Any:
    module = module_of(name, source.__doc__, **members)
    mirror(module.__name__, source)
    return module


def refuse(function: str, **arguments: object) -> None:
    """For arguments that Tideflow takes only at their default, which is None or False."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise InvalidArgumentError(f"{function}: Tideflow does not support `{name}`.")


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


class InstancesOf(type):
    """The metaclass of a class that only names some of the objects of another."""

    def __instancecheck__(cls: Any, instance: object) -> bool:
        return bool(cls._includes(instance))


def is_graph_tensor(value: object) -> bool:
    """Whether it has no value until a session runs."""
    if isinstance(value, _core.Variable):
        return hasattr(value, "initial_value")
    return _core.is_symbolic_tensor(value) and v1.belongs_to_graph(cast(Tensor, value))
