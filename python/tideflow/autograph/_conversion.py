"""Decides what is converted, and keeps the results."""

from __future__ import annotations

import contextvars
import functools
import inspect
import sys
import weakref
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from tideflow import _core, nest
from tideflow._core.data import Dataset
from tideflow.autograph._analysis import Decisions
from tideflow.autograph._builtins import OVERLOADS, dataset_method, holds
from tideflow.autograph._calls import route_calls
from tideflow.autograph._source import HELPERS, Source, own_nodes, with_code

#: Packages that never ask a tensor for its truth.
_LIBRARIES = sys.stdlib_module_names | {"tideflow", "numpy", "pandas", "scipy", "matplotlib"}
#: These call their first argument.
_MAPPERS = (map, filter, functools.reduce, nest.map_structure)
_BOUND_METHOD: Any = type(Dataset.take.__get__(object()))
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

_is_enabled = contextvars.ContextVar("converts_statements", default=True)


class _Versions:
    """The rewritten code of one definition. Each version is made when a call first needs it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._decisions = Decisions(source.tree)

    def of(self, function: FunctionType) -> Callable[..., Any]:
        if not self._decisions.expressions:
            return with_code(function, self._with_calls, _CALL_HELPERS)
        return lambda *args, **kwargs: self._for_call(function, args, kwargs)(*args, **kwargs)

    def _for_call(self, function: FunctionType, args: Any, kwargs: Any) -> FunctionType:
        if self._decisions.are_plain(function, args, kwargs) or self._with_operators is None:
            return with_code(function, self._with_calls, _CALL_HELPERS)
        from tideflow.autograph import _operators

        return with_code(function, self._with_operators, _operators)

    @functools.cached_property
    def _with_calls(self) -> CodeType:
        tree = self._source.fresh_tree()
        route_calls(own_nodes(tree))
        return self._source.compile(tree)

    @functools.cached_property
    def _with_operators(self) -> CodeType | None:
        """None for syntax that cannot be converted. It is an error only if a tensor gets there."""
        from tideflow.autograph._statements import UnsupportedSyntaxError, with_operators

        try:
            return self._source.compile(with_operators(self._source))
        except (UnsupportedSyntaxError, SyntaxError):
            return None


_versions: weakref.WeakKeyDictionary[CodeType, _Versions | None] = weakref.WeakKeyDictionary()


def _is_library(function: FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES


def _converted_function(function: FunctionType) -> Callable[..., Any]:
    code = function.__code__
    if _is_library(function) or code.co_flags & _SUSPENDS or HELPERS in code.co_freevars:
        return function
    if code not in _versions:
        source = Source.of(function)
        _versions[code] = None if source is None else _Versions(source)
    versions = _versions[code]
    return function if versions is None else versions.of(function)


def converted(callee: Any) -> Any:
    """What to call in place of `callee`, so that its statements can take the tensors of a trace."""
    if _core.executing_eagerly() or not _is_enabled.get():
        return callee
    if isinstance(callee, FunctionType):
        return _converted_function(callee)
    if type(callee) is _BOUND_METHOD and isinstance(callee.__self__, Dataset):
        return dataset_method(callee)
    if isinstance(callee, MethodType):
        return MethodType(converted(callee.__func__), callee.__self__)
    if type(callee) is functools.partial:
        return functools.partial(converted(callee.func), *callee.args, **callee.keywords)
    if any(callee is mapper for mapper in _MAPPERS):
        return lambda function, *rest, **named: callee(converted(function), *rest, **named)
    if type(callee) in (BuiltinFunctionType, type, type(_core.constant), type(_core.Variable)):
        return OVERLOADS.get(callee, callee)
    call = inspect.getattr_static(type(callee), "__call__", None)
    if isinstance(call, FunctionType) and not _is_library(call):
        return MethodType(_converted_function(call), callee)
    return callee


def call_converted(callee: Any, args: Any, kwargs: dict[str, Any], *, enabled: bool) -> Any:
    """Calls it, with conversion on or off for it and for all that it calls."""
    token = _is_enabled.set(enabled)
    try:
        return converted(callee)(*args, **kwargs)
    finally:
        _is_enabled.reset(token)


_CALL_HELPERS = SimpleNamespace(converted=converted, holds=holds)
