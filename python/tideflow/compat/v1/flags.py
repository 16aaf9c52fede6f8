"""Command-line flags, which are Abseil's. They are parsed when the first is read."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NoReturn

from tideflow._absent import explain_absent_names


def _abseil() -> Any:
    from absl import flags

    return flags


class _Values:
    def __getattr__(self, name: str) -> Any:
        values = _abseil().FLAGS
        if not values.is_parsed():
            values(sys.argv, known_only=True)
        return getattr(values, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_abseil().FLAGS, name, value)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _abseil().FLAGS(*args, **kwargs)


FLAGS = _Values()


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> NoReturn:
    """Parses the flags, and calls `main`, by default the script's, with the other arguments."""
    rest = FLAGS(argv or sys.argv, known_only=True)
    sys.exit((main or sys.modules["__main__"].main)(rest))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name=name)
    return getattr(_abseil(), name)


explain_absent_names(__name__)
