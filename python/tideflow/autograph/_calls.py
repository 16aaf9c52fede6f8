"""Rewrites every traced function, so that it converts what it calls and checks its asserts."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tideflow.autograph._source import HELPERS


def _helper_call(name: str, arguments: list[ast.expr], place: ast.AST) -> ast.Call:
    helpers = ast.copy_location(ast.Name(HELPERS, ast.Load()), place)
    helper = ast.copy_location(ast.Attribute(helpers, name, ast.Load()), place)
    return ast.copy_location(ast.Call(helper, arguments, []), place)


def _helper_name(call: ast.Call) -> str | None:
    match call.func:
        case ast.Attribute(value=ast.Name(id=owner), attr=name) if owner == HELPERS:
            return name
    return None


def route_calls(nodes: Iterable[ast.AST]) -> None:
    """`f(x)` becomes `converted(f)(x)`, or `looped(f)(x)` if a `for` takes its result.

    The call stays in the user's frame, so `super()`, `locals()` and tracebacks are as before.
    """
    listed = list(nodes)
    calls = [node for node in listed if isinstance(node, ast.Call)]
    looped = {call.args[0] for call in calls if _helper_name(call) == "for_stmt"}
    for call in calls:
        if _helper_name(call) is None:
            call.func = _helper_call("looped" if call in looped else "converted", [call.func], call)
    for node in listed:
        if isinstance(node, ast.Assert):
            message = node.msg or ast.Constant(ast.unparse(node.test))
            lazy = ast.Lambda(ast.arguments([], [], None, [], [], None, []), message)
            node.test = _helper_call("holds", [node.test, lazy], node.test)
            ast.fix_missing_locations(node)
