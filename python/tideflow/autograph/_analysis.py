"""Tells whether a function's statements could meet a tensor, without running it.

Most conditions and loops in a model are on flags, lists and sizes. Such a function needs no more
than `_calls`, which saves importing and running diastatic-malt: more time than a trace takes.
"""

from __future__ import annotations

import ast
import builtins
import collections
import inspect
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from tideflow._core import Layer
from tideflow._shapes import TensorShape
from tideflow.autograph._source import Definition, own_nodes

_PLAIN_TYPES = (
    *(int, float, str, list, tuple, dict, set, range, FunctionType),
    *(np.ndarray, np.generic, TensorShape, Layer),
)
#: Properties of tensors, layers and models, which cannot be looked at without running them.
_PLAIN_PROPERTIES = frozenset(
    {"shape", "ndim", "rank", "dtype", "name", "built", "trainable", "layers", "metrics", "losses"}
    | {"weights", "trainable_weights", "variables", "trainable_variables"}
)
_PLAIN_METHODS = frozenset({"items", "keys", "values", "as_list", "unstack", "executing_eagerly"})
_PLAIN_BUILTINS = frozenset(
    {"isinstance", "issubclass", "hasattr", "callable", "list", "tuple", "sorted", "reversed"}
)
#: These give a tensor or a dataset only for one.
_FOLLOWING_BUILTINS = frozenset({"range", "enumerate", "len", "int", "float", "abs"})
_IDENTITY_TESTS = (ast.Is, ast.IsNot, ast.In, ast.NotIn)
_DISPLAYS = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.ListComp, ast.DictComp, ast.Lambda)

_UNKNOWN = object()


def _deciding(node: ast.AST) -> list[ast.expr]:
    """The expressions that the node asks for their truth, or loops over."""
    match node:
        case ast.If() | ast.While() | ast.IfExp():
            return [node.test]
        case ast.For():
            return [node.iter]
        case ast.BoolOp():
            return node.values[:-1]
        case ast.UnaryOp(op=ast.Not()):
            return [node.operand]
        case ast.Compare() if len(node.ops) > 1:
            return [node]
    return []


def _bindings(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Targets, each with an expression that it is as plain as."""
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=sizes)], value=ast.Attribute(attr="shape")):
            yield from ((size, node.value) for size in sizes)
        case ast.Assign():
            yield from ((target, node.value) for target in node.targets)
        case ast.AugAssign() | ast.For(iter=ast.Call(func=ast.Name(id="range"))):
            yield node.target, node.iter if isinstance(node, ast.For) else node.value
        case ast.For(target=ast.Tuple(elts=[index, _]), iter=ast.Call(func=ast.Name("enumerate"))):
            yield index, node.iter


class Decisions:
    """The conditions and loops of one definition, and what it assigns."""

    def __init__(self, definition: Definition) -> None:
        nodes = list(own_nodes(definition))
        self.expressions = [expression for node in nodes for expression in _deciding(node)]
        values = dict(pair for node in nodes for pair in _bindings(node))
        #: By variable, the expressions that it is given, or None for one that cannot be told.
        self.assigned: dict[str, list[ast.expr | None]] = collections.defaultdict(list)
        self.set_attributes: set[str] = set()
        for node in ast.walk(definition) if self.expressions else ():
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.assigned[node.id].append(values.get(node))
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.set_attributes.add(node.attr)

    def are_plain(self, function: FunctionType, args: Any, kwargs: dict[str, Any]) -> bool:
        """Whether Python can take all the decisions of this call by itself."""
        return all(map(_Call(self, function, args, kwargs).is_plain, self.expressions))


class _Call:
    """What is known as a call begins."""

    def __init__(
        self, decisions: Decisions, function: FunctionType, args: Any, kwargs: dict[str, Any]
    ) -> None:
        code = function.__code__
        positional = code.co_varnames[: code.co_argcount]
        self._arguments = {
            **dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)),
            **(function.__kwdefaults__ or {}),
            **dict(zip(positional, args, strict=False)),
            **kwargs,
        }
        self._decisions = decisions
        self._function = function
        self._locals = {*code.co_varnames, *code.co_cellvars}
        self._open: set[str] = set()

    def is_plain(self, node: ast.expr | None) -> bool:
        """Whether it is sure to be no tensor, variable, dataset or iterator over one."""
        match node:
            case ast.Name():
                return self._is_plain_name(node.id)
            case ast.Attribute():
                value = self._value(node)
                if value is _UNKNOWN or inspect.isdatadescriptor(value):
                    return node.attr in _PLAIN_PROPERTIES - self._decisions.set_attributes
                # What is None now is often a variable once a method has been called.
                return isinstance(value, _PLAIN_TYPES)
            case ast.Subscript(value=ast.Attribute(attr="shape")):
                return True
            case ast.Subscript(slice=ast.Slice()):
                return self.is_plain(node.value)
            case ast.Compare() if all(isinstance(op, _IDENTITY_TESTS) for op in node.ops):
                return True
            case ast.Compare() | ast.BoolOp() | ast.BinOp() | ast.UnaryOp() | ast.IfExp():
                parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
                return all(map(self.is_plain, parts))
            case ast.Call(func=ast.Attribute(attr=method)):
                return method in _PLAIN_METHODS
            case ast.Call(func=ast.Name(id=name)) if self._is_builtin(name):
                return self._gives_plain(name, node.args)
        return isinstance(node, _DISPLAYS)

    def _is_builtin(self, name: str) -> bool:
        return name not in self._locals and self._first_value(name) is vars(builtins).get(name)

    def _gives_plain(self, builtin: str, arguments: list[ast.expr]) -> bool:
        if builtin == "zip":
            return any(map(self.is_plain, arguments))
        if builtin in _FOLLOWING_BUILTINS or (builtin in ("min", "max") and len(arguments) > 1):
            return all(map(self.is_plain, arguments))
        return builtin in _PLAIN_BUILTINS

    def _is_plain_name(self, name: str) -> bool:
        if name in self._open:  # As in `count = count + 1`, the rest decides.
            return True
        assigned = self._decisions.assigned.get(name, [])
        value = self._first_value(name)
        is_unbound = value is _UNKNOWN and name in self._locals and bool(assigned)
        if not (is_unbound or value is None or isinstance(value, _PLAIN_TYPES)):
            return False
        self._open.add(name)
        is_plain = all(map(self.is_plain, assigned))
        self._open.remove(name)
        return is_plain

    def _first_value(self, name: str) -> Any:
        function = self._function
        if name in self._locals:
            return self._arguments.get(name, _UNKNOWN)
        if name not in function.__code__.co_freevars:
            return function.__globals__.get(name, vars(builtins).get(name, _UNKNOWN))
        cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
        try:
            return cell.cell_contents
        except ValueError:
            return _UNKNOWN

    def _value(self, node: ast.expr) -> Any:
        """Of a name and its attributes, unless the function assigns one of them."""
        match node:
            case ast.Name() if node.id not in self._decisions.assigned:
                return self._first_value(node.id)
            case ast.Attribute() if node.attr not in self._decisions.set_attributes:
                return inspect.getattr_static(self._value(node.value), node.attr, _UNKNOWN)
        return _UNKNOWN
