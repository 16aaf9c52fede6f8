"""Rewrites `if`, `for`, `while` and the logical operators as calls, with diastatic-malt."""

from __future__ import annotations

import ast
import inspect
from typing import Any

from malt.converters import (
    break_statements,
    conditional_expressions,
    continue_statements,
    control_flow,
    functions,
    logical_expressions,
    return_statements,
    variables,
)
from malt.core import converter
from malt.lang import directives
from malt.pyct import anno, ast_util, naming, transformer

from tideflow.autograph._calls import route_calls
from tideflow.autograph._source import Definition, Source, own_nodes
from tideflow.autograph.experimental import set_loop_options

_STATEMENT_PASSES = (
    functions,
    break_statements,
    continue_statements,
    return_statements,
    control_flow,
)
_EXPRESSION_PASSES = (conditional_expressions, logical_expressions)
_UNSUPPORTED = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFunctionDef, ast.Match, ast.TryStar)


class UnsupportedSyntaxError(NotImplementedError):
    """The passes would change what the function means."""


def _always_leaves(block: list[ast.stmt]) -> bool:
    """Whether no path reaches its end."""
    match block[-1] if block else None:
        case ast.Return() | ast.Raise():
            return True
        case ast.If(body=body, orelse=orelse):
            return _always_leaves(body) and _always_leaves(orelse)
        case ast.With(body=body):
            return _always_leaves(body)
        case ast.Try(body=body, orelse=orelse, handlers=handlers):
            return all(map(_always_leaves, [body + orelse, *(part.body for part in handlers)]))
        case ast.While(test=ast.Constant(value=True)) as loop:
            return not any(isinstance(node, ast.Break) for node in ast.walk(loop))
    return False


class _Preparation(ast.NodeTransformer):
    """Notes where each node stood, and spells out what the passes would get wrong."""

    def visit(self, node: Any) -> Any:
        if isinstance(node, _UNSUPPORTED):
            raise UnsupportedSyntaxError(f"`{ast.unparse(node)}` cannot be converted.")
        node = super().visit(node)
        if hasattr(node, "lineno"):
            # A traceback shows a compound statement by its head.
            place = getattr(node, "test", getattr(node, "iter", node))
            anno.setanno(node, anno.Basic.ORIGIN, ast.copy_location(ast.Pass(), place))
            if isinstance(node, ast.Name):
                anno.setanno(node, anno.Static.ORIG_DEFINITIONS, ())
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        nodes = list(own_nodes(node))
        for part in nodes:
            match part, node.args.posonlyargs + node.args.args:
                # The call may move into a function of its own.
                case ast.Call(func=ast.Name(id="super"), args=[]) as call, [first, *_]:
                    call.args = [ast.Name(name, ast.Load()) for name in ("__class__", first.arg)]
        if any(isinstance(part, ast.Return) for part in nodes) and not _always_leaves(node.body):
            node.body.append(ast.copy_location(ast.Return(None), node.body[-1]))
        shared = [part for part in nodes if isinstance(part, (ast.Global, ast.Nonlocal))]
        if shared:
            # The passes drop what a branch assigns unless this very function reads it later.
            names = ", ".join(name for part in shared for name in part.names)
            wrapper: Any = ast.parse(f"try: pass\nfinally:\n if False: {names}").body[0]
            for part in ast.walk(wrapper):
                ast.copy_location(part, node.body[-1])
            wrapper.body, node.body = node.body, [wrapper]
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """An annotated name cannot be nonlocal."""
        plain = ast.Pass() if node.value is None else ast.Assign([node.target], node.value)
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_BoolOp(self, node: ast.expr) -> ast.AST:
        self._require_no_assignment(node)
        return self.generic_visit(node)

    visit_IfExp = visit_BoolOp

    def visit_While(self, node: ast.While) -> ast.AST:
        self._require_no_assignment(node.test)
        return self.visit_For(node)

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        match node.body[0]:
            case ast.Expr(ast.Call() as call) if ast.unparse(call.func).endswith(
                "set_loop_options"
            ):
                names = inspect.signature(set_loop_options).parameters
                options: dict[Any, ast.expr] = dict(zip(names, call.args, strict=False))
                options |= {keyword.arg: keyword.value for keyword in call.keywords}
                if options and options.keys() <= names.keys():
                    anno.setanno(
                        node, anno.Basic.DIRECTIVES, {directives.set_loop_options: options}
                    )
                    node.body[0] = ast.copy_location(ast.Pass(), call)
        return self.generic_visit(node)

    @staticmethod
    def _require_no_assignment(node: ast.expr) -> None:
        """It would move into a function of its own, and assign there."""
        if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
            raise UnsupportedSyntaxError(f"`{ast.unparse(node)}` cannot be converted.")


def _in_place(tree: Any, original: Definition) -> Definition:
    """A tree that compiles, in which each node has the place of the code that it came from."""
    parsed: Any = ast.parse(ast.unparse(ast.fix_missing_locations(tree))).body[0]
    parsed = parsed.value if isinstance(parsed, ast.Expr) else parsed
    places = {
        new: anno.getanno(old, anno.Basic.ORIGIN, None)
        for old, new in ast_util.parallel_walk(tree, parsed)
    }
    pending = [(parsed, places[parsed] or original)]
    while pending:
        node, place = pending.pop()
        place = places.get(node) or place
        ast.copy_location(node, place)
        pending += [(child, place) for child in ast.iter_child_nodes(node)]
    result: Definition = parsed
    return result


def with_operators(source: Source) -> Definition:
    """The definition, with calls of `_operators` in place of its control flow."""
    tree = _Preparation().visit(source.fresh_tree())
    taken = dict.fromkeys(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    info = transformer.EntityInfo(source.code.co_name, "", source.code.co_filename, (), taken)
    program = converter.ProgramContext(converter.STANDARD_OPTIONS)
    context = transformer.Context(info, naming.Namer(taken), program)
    passes = (*_STATEMENT_PASSES, *_EXPRESSION_PASSES, variables)
    for step in _EXPRESSION_PASSES if isinstance(tree, ast.Lambda) else passes:
        tree = step.transform(tree, context)
    rewritten = _in_place(tree, source.tree)
    route_calls(ast.walk(rewritten))
    return rewritten
