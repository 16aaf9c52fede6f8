"""Writes one page with every public name of the package, at the path where users find it.

The extension's functions are defined in `_core` and placed by star imports, which documentation
tools do not follow. So this walks the imported package, and takes the signatures of its stubs.
"""

import html
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import tideflow


def is_ours(value: object) -> bool:
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return isinstance(home, str) and home.startswith("tideflow")


def public_members(owner: object) -> list[tuple[str, object]]:
    return sorted(item for item in vars(owner).items() if not item[0].startswith("_"))


def submodules(module: ModuleType) -> Iterator[tuple[str, ModuleType]]:
    for name, value in public_members(module):
        if inspect.ismodule(value) and is_ours(value):
            yield name, value


def modules() -> Iterator[tuple[str, ModuleType]]:
    """Each once, at its own path. A module that another only imports is no part of that one."""
    waiting, seen = [("tf", tideflow)], {tideflow}
    for path, module in waiting:
        yield path, module
        for name, value in submodules(module):
            is_own = value.__name__ in (f"{module.__name__}.{name}", f"tideflow._{name}")
            if is_own and value not in seen:
                seen.add(value)
                waiting.append((f"{path}.{name}", value))


def module_aliases() -> Iterator[str]:
    paths = {module: path for path, module in modules()}
    for root in (tideflow, tideflow.compat.v1):
        for name, value in submodules(root):
            alias, path = f"{paths[root]}.{name}", paths.get(value)
            if path not in (alias, None):
                yield f'<p id="{alias}">{alias} is <a href="#{path}">{path}</a>.</p>'


def description(name: str, value: Any) -> str:
    """The extension's docstrings begin with their signatures."""
    if isinstance(value, (classmethod, staticmethod)):
        value = value.__func__
    text = inspect.cleandoc(value.__doc__ or "")
    if inspect.isfunction(inspect.unwrap(value) if callable(value) else value):
        return f"{name}{inspect.signature(value)}\n\n{text}".strip()
    return text if text.startswith(("__init__(", f"{name}(")) else f"{name}\n\n{text}".strip()


def class_description(name: str, cls: type) -> str:
    bases = ", ".join(base.__name__ for base in cls.__bases__ if base is not object)
    parts = [f"class {name}({bases})", inspect.cleandoc(cls.__doc__ or "")]
    members = [("__init__", vars(cls).get("__init__")), *public_members(cls)]
    for key, member in members:
        if inspect.ismethoddescriptor(member) and hasattr(member, "__objclass__"):
            continue  # Python's stand-in, where the class has no constructor.
        if callable(member) or isinstance(member, (property, classmethod)):
            parts.append(
                "    " + description(key, member).replace("\n\n", "\n").replace("\n", "\n        ")
            )
    return "\n\n".join(filter(None, parts))


def page() -> Iterator[str]:
    yield '<!doctype html><meta charset="utf-8"><title>Tideflow in Python</title>'
    yield "<style>body {max-width: 60em; margin: auto} pre {white-space: pre-wrap}</style>"
    yield " ".join(f'<a href="#{path}">{path}</a>' for path, _ in modules())
    yield from module_aliases()
    first_paths: dict[int, str] = {}
    for path, module in modules():
        yield f'<h2 id="{path}">{path}</h2><p>{html.escape(module.__doc__ or "")}</p>'
        for name, value in public_members(module):
            if not callable(value) or not is_ours(value):
                continue
            first = first_paths.setdefault(id(value), f"{path}.{name}")
            yield f'<h3 id="{path}.{name}">{path}.{name}</h3>'
            if first != f"{path}.{name}":
                yield f'<p>The same as <a href="#{first}">{first}</a>.</p>'
            else:
                text = (
                    class_description(name, value)
                    if isinstance(value, type)
                    else description(name, value)
                )
                yield f"<pre>{html.escape(text)}</pre>"


if __name__ == "__main__":
    for lazy in tideflow._LAZY_MODULES:
        getattr(tideflow, lazy)
    Path(sys.argv[1]).write_text("\n".join(page()), encoding="utf-8")
