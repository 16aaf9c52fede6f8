"""Variables of graphs: making, listing, initialising and changing them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tideflow import _core
from tideflow._core import Tensor, v1
from tideflow._indexing import IndexedSlices
from tideflow.compat.v1._building import InstancesOf, in_graph
from tideflow.compat.v1._graph import GraphKeys, get_collection, group
from tideflow.errors import DTypeError, InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike

_Variables = list[_core.Variable]


class Variable(metaclass=InstancesOf):
    """Makes a `tf.Variable` of the default graph, which each session must initialise.

    `caching_device` and `use_resource` are hints with no effect.
    """

    def __new__(
        cls,
        initial_value: Any,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        *,
        dtype: DTypeLike | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
    ) -> Any:
        if not validate_shape:
            raise InvalidArgumentError("Variable: every variable has a known shape.")

        def first_value() -> Tensor:
            given = initial_value() if callable(initial_value) else initial_value
            return _core.convert_to_tensor(given, dtype)

        return v1.variable(
            first_value, name or "Variable", trainable is not False, collections, constraint
        )

    @staticmethod
    def _includes(value: object) -> bool:
        return isinstance(value, _core.Variable)


def global_variables(scope: str | None = None) -> _Variables:
    """Those of the default graph. With `scope`, only those whose names it begins."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> _Variables:
    """Those that are not saved, such as the sums of metrics."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> _Variables:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> _Variables:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[_core.Variable], name: str = "init") -> Tensor:
    return v1.variables_initializer(var_list, name)


def global_variables_initializer() -> Tensor:
    """An operation that initialises the global variables that exist now."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Tensor:
    """The same for the local ones. It resets metrics."""
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Any:
    """Runs the collection of that name. Tideflow's tables are ready when they are made."""
    return group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


def is_variable_initialized(variable: _core.Variable) -> Tensor:
    return v1.is_variable_initialized(variable)


def report_uninitialized_variables(var_list: Iterable[_core.Variable] | None = None) -> Tensor:
    """The names of those that have no value in the session that runs it."""
    everything = global_variables() + local_variables()
    return v1.report_uninitialized_variables(everything if var_list is None else var_list)


def _variable(ref: Any) -> Any:
    if not hasattr(ref, "assign"):
        raise DTypeError(f"Only a variable can be assigned, and not {ref!r}.")
    return ref


# Each of these gives the new value, and makes the change only in a run that needs it. `use_locking`
# is a hint with no effect: `assign_add` and `assign_sub` lose no update between threads.


@in_graph
def assign(
    ref: Any,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Any:
    """Gives the new value. A variable keeps its shape, whatever `validate_shape` says."""
    return _variable(ref).assign(value, name=name)


@in_graph
def assign_add(
    ref: Any, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Any:
    return _variable(ref).assign_add(value, name=name)


@in_graph
def assign_sub(
    ref: Any, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Any:
    return _variable(ref).assign_sub(value, name=name)


def _scatter(method: str) -> Any:
    @in_graph
    def scatter(ref: Any, indices: Any, updates: Any, *, name: str | None = None) -> Any:
        """Changes some rows of a variable, and gives its new value."""
        if "_nd_" in method:
            return getattr(ref, method)(indices, updates, name=name)
        values = _core.convert_to_tensor(updates, ref.dtype)
        return getattr(ref, method)(IndexedSlices(values, indices), name=name)

    return scatter


scatter_update, scatter_add, scatter_sub = map(
    _scatter, ("scatter_update", "scatter_add", "scatter_sub")
)
scatter_nd_update, scatter_nd_add, scatter_nd_sub = map(
    _scatter, ("scatter_nd_update", "scatter_nd_add", "scatter_nd_sub")
)
