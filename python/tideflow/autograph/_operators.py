"""All that code rewritten by diastatic-malt calls, under the names that it uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from tideflow.autograph._branches import and_ as and_
from tideflow.autograph._branches import if_exp as if_exp
from tideflow.autograph._branches import if_stmt as if_stmt
from tideflow.autograph._branches import not_ as not_
from tideflow.autograph._branches import or_ as or_
from tideflow.autograph._builtins import holds as holds
from tideflow.autograph._conversion import converted as converted
from tideflow.autograph._iterables import looped as looped
from tideflow.autograph._loops import for_stmt as for_stmt
from tideflow.autograph._loops import while_stmt as while_stmt
from tideflow.autograph._variables import Undefined

#: The options of the conversion, of which there are none.
STD = None


class UndefinedReturnValue(Undefined):
    def __init__(self) -> None:
        super().__init__("the return value")


class FunctionScope:
    """Surrounds the body of a function."""

    def __init__(self, *description: object) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def ret(self, value: Any, did_return: Any) -> Any:
        return None if isinstance(value, Undefined) else value


def autograph_artifact(function: Any) -> Any:
    """Marks an inner function as converted, which its free variables show already."""
    return function


def ld(value: Any) -> Any:
    """Reads a variable."""
    if isinstance(value, Undefined):
        raise value.error()
    return value


def ldu(load: Callable[[], Any], name: str) -> Any:
    """Reads an attribute or an item, which may not be there."""
    try:
        return load()
    except (LookupError, AttributeError, NameError):
        return Undefined(name)
