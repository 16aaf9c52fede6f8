"""Variables that are found by name."""

from __future__ import annotations

import contextlib
import enum
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from tideflow import _core
from tideflow._core import v1
from tideflow.compat.v1._building import making_variables, refuse
from tideflow.compat.v1._graph import GraphKeys, get_collection
from tideflow.errors import DTypeError, InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike


class _ReuseMode(enum.Enum):
    AUTO_REUSE = 1


#: Makes a variable at its first use, and shares it at the later ones.
AUTO_REUSE = _ReuseMode.AUTO_REUSE


class VariableScope:
    """The name and the defaults that `get_variable` uses."""

    def __init__(self, native: v1.VariableScope) -> None:
        self._native = native

    name = property(lambda self: self._native.name)
    original_name_scope = property(lambda self: self._native.original_name_scope)
    dtype = property(lambda self: self._native.dtype)
    initializer = property(lambda self: self._native.initializer)
    regularizer = property(lambda self: self._native.regularizer)
    reuse = property(lambda self: (False, True, AUTO_REUSE)[self._native.reuse])

    def reuse_variables(self) -> None:
        """From here to the end of the scope, `get_variable` gives those that exist."""
        self._native.change(v1.variable_defaults(True, None, None, None))

    def set_initializer(self, initializer: Any) -> None:
        self._native.change(v1.variable_defaults(None, initializer, None, None))

    def set_regularizer(self, regularizer: Any) -> None:
        self._native.change(v1.variable_defaults(None, None, regularizer, None))

    def set_dtype(self, dtype: DTypeLike) -> None:
        self._native.change(v1.variable_defaults(None, None, None, dtype))

    def get_collection(self, name: str) -> list[Any]:
        return get_collection(name, self.name + "/" if self.name else None)

    def trainable_variables(self) -> list[_core.Variable]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[_core.Variable]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[_core.Variable]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)


def get_variable_scope() -> VariableScope:
    """The present one of this thread."""
    return VariableScope(v1.get_variable_scope())


@contextlib.contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: DTypeLike | None = None,
    use_resource: bool | None = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Leads the names of the variables that `get_variable` makes or finds inside the block.

    Args:
        name_or_scope: A name inside the present scope, or a scope to go back into.
        default_name: Used if that is None. It gains a number if the present scope has had it.
        values: Ops go into their graph.
        initializer: The default for variables inside, as are `regularizer` and `dtype`.
        reuse: True finds existing variables, and `AUTO_REUSE` makes those that are new. Otherwise
            it is inherited.
        auxiliary_name_scope: Whether ops get the name too.

    `caching_device` and `use_resource` are hints with no effect. The rest are not supported.
    """
    refuse(
        "variable_scope",
        partitioner=partitioner,
        custom_getter=custom_getter,
        constraint=constraint,
    )
    changes = v1.variable_defaults(reuse, initializer, regularizer, dtype)
    if isinstance(name_or_scope, VariableScope):
        entry = v1.in_scope(name_or_scope._native, changes, True)
    elif isinstance(name_or_scope, str):
        entry = v1.in_named_scope(name_or_scope, changes)
    elif name_or_scope is None and default_name:
        entry = v1.in_default_scope(default_name, changes)
    else:
        raise DTypeError(f"variable_scope needs a name or a scope, but got {name_or_scope!r}.")
    outer_names = _core.scoped_name("")
    with contextlib.ExitStack() as stack:
        if values is not None:
            stack.enter_context(v1.implicit_graph(values))
        stack.enter_context(entry)
        if not auxiliary_name_scope:
            stack.enter_context(v1.unique_name_scope(outer_names))
        yield get_variable_scope()


def get_variable(
    name: str,
    shape: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
) -> _core.Variable:
    """The variable of this name in the present scope: a new one or, under reuse, the existing one.

    `initializer` is an initializer or the first value itself. By default it is the scope's, or else
    Glorot uniform. `caching_device` and `use_resource` are hints with no effect.
    """
    refuse("get_variable", partitioner=partitioner, custom_getter=custom_getter)
    if not validate_shape:
        raise InvalidArgumentError("get_variable: every variable has a known shape.")
    is_value = initializer is not None and not callable(initializer)
    is_value = is_value and not isinstance(initializer, (str, dict))
    with making_variables():
        value = None
        if is_value:
            value, initializer = _core.convert_to_tensor(initializer, dtype), None
        return v1.get_variable(
            name,
            [shape] if isinstance(shape, int) else shape,
            dtype,
            initializer,
            value,
            regularizer,
            constraint,
            trainable is not False,
            collections,
        )


def get_local_variable(name: str, *args: Any, **kwargs: Any) -> _core.Variable:
    """`get_variable`, for one that is neither trained nor saved."""
    kwargs["collections"] = [*(kwargs.get("collections") or ()), GraphKeys.LOCAL_VARIABLES]
    kwargs["trainable"] = False
    return get_variable(name, *args, **kwargs)


def run_in(template: v1.Template, function: Callable[[], Any]) -> Any:
    results = []
    template.run(lambda: results.append(function()))
    return results[0]


class Template:
    """A function whose first call makes its variables, and whose later calls reuse them."""

    def __init__(self, native: v1.Template, function: Callable[..., Any]) -> None:
        self._native = native
        self.func = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with v1.implicit_graph((args, kwargs)):
            return run_in(self._native, lambda: self.func(*args, **kwargs))

    @property
    def variable_scope(self) -> VariableScope | None:
        scope = self._native.scope
        return None if scope is None else VariableScope(scope)

    @property
    def variables(self) -> list[_core.Variable]:
        return self._native.variables()

    global_variables = variables

    @property
    def trainable_variables(self) -> list[_core.Variable]:
        return [variable for variable in self.variables if variable.trainable]


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    **kwargs: Any,
) -> Template:
    """`func_` with `kwargs`, in a variable scope of its own that every call shares."""
    native = v1.template(unique_name_ or name_, None, unique_name_ is not None)
    if create_scope_now_:
        native.settle()
    return Template(native, functools.partial(func_, **kwargs))
