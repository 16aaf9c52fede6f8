"""How `pickle` and `copy` take variables and plain modules apart."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tideflow import _core
from tideflow._core import Module, Tensor, Variable
from tideflow.errors import DTypeError

_TEMPORARY_NAME = "module.safetensors"


def _rebuild_variable(
    cls: type[Variable],
    value: Tensor,
    name: str,
    may_train: bool,
    trainable: bool,
    constraint: Any,
    aggregation: Any = None,
    synchronization: Any = None,
) -> Variable:
    variable = cls.__new__(cls)
    Variable.__init__(
        variable,
        value,
        may_train,
        name=name,
        constraint=constraint,
        aggregation=aggregation,
        synchronization=synchronization,
    )
    variable.trainable = trainable
    vars(variable).clear()  # The original's attributes follow.
    return variable


def reduce_variable(variable: Variable) -> tuple[Any, ...]:
    with _core.init_scope():
        value = variable.value()
    may_train = _core.copies.was_made_trainable(variable)  # A frozen weight can thaw.
    options = variable.path, may_train, variable.trainable, vars(variable).get("_constraint")
    replicas = variable.aggregation, "ON_READ" if variable._is_summed_on_read else None
    return (
        _rebuild_variable,
        (type(variable), value, *options, *replicas),
        vars(variable) or None,
    )


def saved_bytes(save: Callable[[Path], object]) -> bytes:
    """For what the library writes only to files."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _TEMPORARY_NAME)
        save(path)
        return path.read_bytes()


def load_bytes(load: Callable[[Path], Any], contents: bytes) -> Any:
    """The inverse of `saved_bytes`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _TEMPORARY_NAME)
        path.write_bytes(contents)
        return load(path)


def _rebuild_policy(contents: bytes) -> Any:
    return load_bytes(_core.agents.load_policy, contents)


def reduce_policy(policy: Any) -> tuple[Any, ...]:
    return _rebuild_policy, (saved_bytes(policy.save),)


def blank(cls: type[Module]) -> Module:
    return cls.__new__(cls)


def _rebuild_module(cls: type[Module], name: str) -> Module:
    module = blank(cls)
    Module.__init__(module, name)
    return module


def reduce_module(module: Module, is_plain: bool) -> tuple[Any, ...]:
    """All the state of a plain module is in its attributes."""
    if not is_plain and hasattr(type(module), "__setstate__"):
        return blank, (type(module),), module.__getstate__()
    if not is_plain:
        raise DTypeError(f"a {type(module).__name__} cannot be pickled or copied.")
    has_own_state = type(module).__getstate__ is not object.__getstate__
    state = module.__getstate__() if has_own_state else vars(module)
    return _rebuild_module, (type(module), module.name), state
