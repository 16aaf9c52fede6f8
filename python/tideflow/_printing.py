"""`tf.print`, and the other functions that put tensors into text when a graph runs."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from tideflow import _core, dtypes, nest
from tideflow._core import Tensor, debugging
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import TensorLike

#: A placeholder that no user's text holds.
_SLOT = "\x1f"


class _Place:
    """Stands for a tensor while the structure around it is written out."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __repr__(self) -> str:
        return f"{_SLOT}{self._index}{_SLOT}"


def _pattern(values: Sequence[Any], separator: str) -> tuple[str, list[Any]]:
    """Their text with a slot for each tensor, and those tensors."""
    import pprint

    tensors: list[Any] = []

    def marked(leaf: Any) -> Any:
        if not _core.is_tensor(leaf):
            return leaf
        tensors.append(leaf)
        return _Place(len(tensors) - 1)

    text = separator.join(
        value if isinstance(value, str) else pprint.pformat(nest.map_structure(marked, value))
        for value in values
    )
    parts = re.split(rf"{_SLOT}(\d+){_SLOT}", text)
    return _SLOT.join(parts[::2]), [tensors[int(index)] for index in parts[1::2]]


def _writer(stream: Any) -> Callable[[str], object]:
    """The standard streams are looked up at each call, since a program may redirect them."""
    for name in ("stderr", "stdout"):
        if stream in (name, getattr(sys, name), getattr(sys, f"__{name}__")):
            return lambda text: _write(getattr(sys, name), text)
    if isinstance(stream, str) and stream.startswith("file://"):
        return lambda text: _append(stream.removeprefix("file://"), text)
    if hasattr(stream, "write"):
        return lambda text: _write(stream, text)
    if callable(stream):
        return lambda text: stream(text.removesuffix("\n"))
    raise InvalidArgumentError(
        f"`output_stream` must be a stream, a logging function or a file:// path, not {stream!r}."
    )


def _write(stream: Any, text: str) -> None:
    stream.write(text)
    stream.flush()


def _append(path: str, text: str) -> None:
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


def print(
    *inputs: Any,
    output_stream: Any = "stderr",
    summarize: int | None = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Any:
    """Prints tensors, nests of them and Python values. A `tf.function` does so at every call.

    In a graph of `compat.v1` it returns an operation, as assertions do.

    Args:
        inputs: What to print. All but the tensors become text at once.
        output_stream: `sys.stderr`, `sys.stdout`, a logging function, or a "file://" path.
        summarize: How many elements to show at each end of an axis. -1 shows all.
        sep: Goes between the inputs.
        end: Follows them.
        name: A name scope.
    """
    write = _writer(output_stream)
    match inputs:
        case [text] if _core.is_tensor(text) and text.dtype == dtypes.string and text.ndim == 0:
            pass
        case _:
            ends = 3 if summarize is None else summarize
            text = debugging._format(*_pattern(inputs, sep), _SLOT, ends, name)
    to_stdout = output_stream in ("stdout", sys.stdout)

    def emit() -> None:
        debugging._print_text(
            text, end, to_stdout, lambda line: write(line.decode(errors="backslashreplace"))
        )

    with _core.v1.implicit_graph(text) if _core.is_symbolic_tensor(text) else nullcontext():
        return _core.v1.effects_of(emit, "PrintV2") if _core.v1.is_building_graph() else emit()


def format(
    template: str,
    inputs: Any,
    placeholder: str = "{}",
    summarize: int = 3,
    name: str | None = None,
) -> Tensor:
    """A string scalar: `template`, with a tensor as `tf.print` shows it for each placeholder."""
    tensors = list(inputs) if isinstance(inputs, (list, tuple)) else [inputs]
    return debugging._format(template, tensors, placeholder, summarize, name)


def Assert(
    condition: TensorLike, data: Any, summarize: int | None = None, name: str | None = None
) -> Any:
    """Raises `InvalidArgumentError`, showing the list `data`, unless `condition` is true."""
    values = ["assertion failed:", *(data if isinstance(data, (list, tuple)) else [data])]
    ends = 3 if summarize is None else summarize
    return debugging._assert(condition, *_pattern(values, " "), _SLOT, ends, name)
