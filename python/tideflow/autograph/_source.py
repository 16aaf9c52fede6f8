"""From a function to its syntax tree, and from a changed tree back to a function."""

from __future__ import annotations
import __future__

import ast
import copy
import functools
import inspect
import linecache
import tokenize
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any, Self

Definition = ast.FunctionDef | ast.Lambda

#: The name under which rewritten code finds its helpers. diastatic-malt chooses it.
HELPERS = "ag__"

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def own_nodes(definition: Definition) -> Iterator[ast.AST]:
    """The nodes of its body, but not those inside the functions and classes that it defines."""
    body = definition.body
    pending: list[ast.AST] = list(body) if isinstance(body, list) else [body]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))


@functools.lru_cache(maxsize=8)
def _lambdas_in(text: str) -> list[ast.Lambda]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Lambda)]


def _find_lambda(code: CodeType, text: str) -> ast.Lambda | None:
    """Those on its line whose bodies hold its instructions lie one inside another."""
    spans: list[Any] = [span for span in code.co_positions() if span[3]]

    def fits(node: ast.Lambda) -> bool:
        start = node.body.lineno, node.body.col_offset
        end = node.body.end_lineno, node.body.end_col_offset
        return node.lineno == code.co_firstlineno and any(
            start <= (line, column) and (last_line, last_column) <= end
            for line, last_line, column, last_column in spans
        )

    found = [node for node in _lambdas_in(text) if fits(node)]
    depth = code.co_qualname.count("<lambda>") - 1
    return found[min(depth, len(found) - 1)] if found else None


def _parse_def(code: CodeType, lines: list[str]) -> ast.stmt:
    block = "".join(inspect.getblock(lines[code.co_firstlineno - 1 :]))
    # The blank lines and the `if` keep each node at its line and column.
    if block[:1].isspace():
        wrapper: Any = ast.parse("\n" * (code.co_firstlineno - 2) + "if 1:\n" + block).body[0]
        definition: ast.stmt = wrapper.body[0]
        return definition
    return ast.parse("\n" * (code.co_firstlineno - 1) + block).body[0]


def _inner_code(code: CodeType) -> CodeType:
    """That of the last function or class that `code` defines."""
    return [value for value in code.co_consts if isinstance(value, CodeType)][-1]


class Source:
    """The definition of a function, with the lines and columns that it has in its file."""

    def __init__(self, code: CodeType, lines: list[str]) -> None:
        # A copy, so that a cache under the function's own code does not keep that alive.
        self.code = code.replace()
        self._lines = lines
        self.tree = self._parse()

    @classmethod
    def of(cls, function: FunctionType) -> Self | None:
        """None if there is no source, or if the file has changed so that it does not fit."""
        lines = linecache.getlines(function.__code__.co_filename, function.__globals__)
        try:
            return cls(function.__code__, lines)
        except (LookupError, SyntaxError, tokenize.TokenError):
            return None

    def _parse(self) -> Definition:
        code = self.code
        tree: ast.AST | None
        if code.co_name == "<lambda>":
            tree = copy.deepcopy(_find_lambda(code, "".join(self._lines)))
        else:
            tree = _parse_def(code, self._lines)
        if isinstance(tree, Definition) and getattr(tree, "name", "<lambda>") == code.co_name:
            names = tuple(arg.arg for arg in tree.args.posonlyargs + tree.args.args)
            if names == code.co_varnames[: code.co_argcount]:
                return tree
        raise LookupError(f"{code.co_filename} does not define {code.co_qualname}.")

    def fresh_tree(self) -> Definition:
        """A tree that the caller may change."""
        return self._parse()

    def compile(self, tree: Definition) -> CodeType:
        """Code with the original's file, lines, free variables and private names."""
        code = self.code
        *outer, _ = code.co_qualname.split(".")
        followers = [*outer[1:], ""]
        classes = [a for a, b in zip(outer, followers, strict=False) if "<" not in a + b]
        module: Any = ast.parse(
            f"def factory({', '.join([*code.co_freevars, HELPERS])}):\n"
            f"  class {classes[-1] if classes else '_'}: pass"
        )
        if isinstance(tree, ast.FunctionDef):
            module.body[0].body[0].body = [tree]
        else:
            module.body[0].body[0].body = [ast.copy_location(ast.Expr(tree), tree)]
        flags = code.co_flags & __future__.annotations.compiler_flag
        compiled = compile(module, code.co_filename, "exec", flags, dont_inherit=True)
        return _inner_code(_inner_code(_inner_code(compiled))).replace(co_qualname=code.co_qualname)


def with_code(function: FunctionType, code: CodeType, helpers: object) -> FunctionType:
    """`function`, with its globals, cells and defaults, around code that was compiled anew."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    cells[HELPERS] = CellType(helpers)
    closure = tuple(cells[name] if name in cells else CellType() for name in code.co_freevars)
    copied = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    copied.__kwdefaults__ = function.__kwdefaults__
    return copied
