"""Graphs, their collections, and the order of their operations."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from typing import TYPE_CHECKING, Any

from tideflow import _core, nest
from tideflow._core import Tensor, v1
from tideflow._shapes import TensorShape
from tideflow.compat.v1._building import InstancesOf, as_list, in_graph
from tideflow.errors import InvalidArgumentError, InvalidIndexError

if TYPE_CHECKING:
    from tideflow.compat.v1._graph_def import GraphDef
    from tideflow.types import DTypeLike, ShapeLike, TensorLike


class GraphKeys:
    """The names of the usual collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    GLOBAL_STEP = "global_step"
    LOSSES = "losses"
    REGULARIZATION_LOSSES = "regularization_losses"
    SUMMARIES = "summaries"
    TABLE_INITIALIZERS = "table_initializer"
    TRAIN_OP = "train_op"
    UPDATE_OPS = "update_ops"
    ACTIVATIONS = "activations"
    BIASES = "biases"
    WEIGHTS = "weights"


class Operation(metaclass=InstancesOf):
    """What is run for its effects. Each is a `Tensor` for which a session gives None."""

    @staticmethod
    def _includes(value: object) -> bool:
        return isinstance(value, Tensor) and v1.is_operation(value)


_graphs: weakref.WeakValueDictionary[int, Graph] = weakref.WeakValueDictionary()


def graph_for(native: v1.Graph) -> Graph:
    """The one Python object of a graph."""
    return _graphs.get(native.address) or Graph.__new__(Graph)._holding(native)


class Graph:
    """Ops that have been called and not run. A `Session` runs the parts that it is asked for."""

    def __init__(self) -> None:
        self._holding(v1.Graph())

    def _holding(self, native: v1.Graph) -> Graph:
        self._native = native
        _graphs[native.address] = self
        return self

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Graph]:
        """Inside the block, all ops of this thread go into the graph."""
        with self._native.as_default():
            yield self

    def as_graph_element(self, obj: Any) -> Any:
        if not isinstance(obj, str):
            return obj
        try:
            return self._native.find(obj)
        except InvalidIndexError as error:
            raise KeyError(str(error)) from None

    def get_tensor_by_name(self, name: str) -> Tensor:
        """Such as "scope/x:0". Placeholders, variables and ops that were given a name are found."""
        if ":" not in name:
            raise InvalidArgumentError(f'"{name}" names an operation. Its tensor is "{name}:0".')
        tensor: Tensor = self.as_graph_element(name)
        return tensor

    def get_operation_by_name(self, name: str) -> Tensor:
        if ":" in name:
            raise InvalidArgumentError(f'"{name}" names a tensor, and not an operation.')
        operation: Tensor = self.as_graph_element(name)
        return operation

    def get_operations(self) -> list[Tensor]:
        """Those that have a name."""
        return self._native.operations()

    def add_to_collection(self, name: str, value: Any) -> None:
        self._native.add_to_collection(name, value)

    def add_to_collections(self, names: str | Iterable[str], value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection(self, name: str, scope: str | None = None) -> list[Any]:
        """A copy. With `scope`, a regular expression, only the items whose names it begins."""
        return list(self._native.collection(name, scope))

    def get_collection_ref(self, name: str) -> MutableSequence[Any]:
        """The collection itself, which can be changed as a list can."""
        return _Collection(self, name)

    def clear_collection(self, name: str) -> None:
        self._native.clear_collection(name)

    def get_all_collection_keys(self) -> list[str]:
        return self._native.collection_keys()

    collections = property(get_all_collection_keys)

    def finalize(self) -> None:
        """Makes it an error to add an op."""
        self._native.finalize()

    @property
    def finalized(self) -> bool:
        return self._native.finalized()

    @property
    def seed(self) -> int | None:
        return self._native.seed

    @seed.setter
    def seed(self, seed: int | None) -> None:
        self._native.set_seed(seed)

    def as_graph_def(self) -> GraphDef:
        from tideflow.compat.v1._graph_def import GraphDef

        return GraphDef(v1.GraphDef(self._native))

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> _core.Scope:
        return control_dependencies(control_inputs)

    def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
        return name_scope(name or "")

    def get_name_scope(self) -> str:
        return _core.scoped_name("").removesuffix("/")

    def device(self, device_name_or_function: str | None) -> _core.Scope:
        return _core.device(device_name_or_function or "")


class _Collection(MutableSequence[Any]):
    def __init__(self, graph: Graph, name: str) -> None:
        self._graph, self._name = graph, name

    def _change(self, method: Callable[..., None], *arguments: Any) -> None:
        items = self._graph.get_collection(self._name)
        method(items, *arguments)
        self._graph.clear_collection(self._name)
        for item in items:
            self._graph.add_to_collection(self._name, item)

    def __len__(self) -> int:
        return len(self[:])

    def __getitem__(self, index: Any) -> Any:
        return self._graph.get_collection(self._name)[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._change(list.__setitem__, index, value)

    def __delitem__(self, index: Any) -> None:
        self._change(list.__delitem__, index)

    def insert(self, index: int, value: Any) -> None:
        self._change(list.insert, index, value)


def get_default_graph() -> Graph:
    """The graph that this thread is building. Each thread has its own."""
    return graph_for(v1.get_default_graph())


def add_to_collection(name: str, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: str | Iterable[str], value: Any) -> None:
    get_default_graph().add_to_collections(names, value)


def get_collection(key: str, scope: str | None = None) -> list[Any]:
    """That of the default graph. With `scope`, only the items whose names it begins."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: str) -> MutableSequence[Any]:
    return get_default_graph().get_collection_ref(key)


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None
) -> Iterator[str]:
    """Leads the names of ops, and gains a number if the graph has had it. Ops go into the graph of
    `values`."""
    with contextlib.ExitStack() as stack:
        if values is not None:
            stack.enter_context(v1.implicit_graph(values))
        yield stack.enter_context(
            v1.unique_name_scope((default_name if name is None else name) or "")
        )


def _known_shape(shape: ShapeLike | None) -> TensorShape | None:
    known = TensorShape(shape)
    return None if known.rank is None else known


def placeholder(
    dtype: DTypeLike, shape: ShapeLike | None = None, name: str | None = None
) -> Tensor:
    """A tensor that each run feeds. A size may be None. Without a shape, any will do."""
    v1.note_placeholders()
    return v1.placeholder(dtype, _known_shape(shape), name or "Placeholder")


def placeholder_with_default(
    input: TensorLike, shape: ShapeLike | None, name: str | None = None
) -> Tensor:
    """`input`, unless a run feeds it."""
    v1.note_placeholders()
    return v1.placeholder_with_default(input, _known_shape(shape), name or "PlaceholderWithDefault")


def _as_dependencies(inputs: Any) -> list[Any]:
    return [x for x in nest.flatten(inputs) if x is not None]


def control_dependencies(control_inputs: Iterable[Any] | None) -> _core.Scope:
    """The ops made inside the block run after these. None clears those of the blocks around it.

    Eager code and a `tf.function` run in the order in which they are written, and need none.
    """
    return v1.control_dependencies(
        None if control_inputs is None else _as_dependencies(list(control_inputs))
    )


def group(*inputs: Any, name: str | None = None) -> Any:
    """An operation that runs all of `inputs`. In eager code, where they have run, it is None."""
    operation = v1.group(_as_dependencies(inputs), name or "group_deps")
    return None if _core.executing_eagerly() and not v1.belongs_to_graph(operation) else operation


def no_op(name: str | None = None) -> Any:
    """An operation that does nothing."""
    return group(name=name or "NoOp")


@in_graph
def tuple_(
    tensors: Iterable[Any], name: str | None = None, control_inputs: Any = None
) -> list[Any]:
    """The tensors, each made to need all the others."""
    tensors = list(tensors)
    with control_dependencies([group(tensors, control_inputs, name=name)]):
        return [x if x is None else _core.arrays.identity(x) for x in tensors]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = "none",
) -> list[Any]:
    """The gradients of the sum of `ys`, one for each of `xs`, or None where nothing connects them.

    `colocate_gradients_with_ops`, `gate_gradients` and `aggregation_method` are hints with no
    effect.
    """
    unconnected = getattr(unconnected_gradients, "value", unconnected_gradients)
    if unconnected not in ("none", "zero"):
        raise InvalidArgumentError(
            f'unconnected_gradients is "none" or "zero", not {unconnected!r}.'
        )
    with name_scope(name, values=ys):
        return v1.gradients(
            as_list(ys),
            as_list(xs),
            as_list(grad_ys),
            as_list(stop_gradients),
            unconnected == "zero",
        )
