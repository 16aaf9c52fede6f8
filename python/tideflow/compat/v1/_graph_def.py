"""Graphs as data, in Tideflow's own format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tideflow._core import Tensor, v1
from tideflow._gfile import GFile, makedirs
from tideflow.compat.v1._building import refuse

if TYPE_CHECKING:
    from tideflow.compat.v1._graph import Graph


class NodeDef(NamedTuple):
    name: str
    op: str


class GraphDef:
    """A graph's ops, names and collections. TensorFlow's own graphs cannot be read.

    Ops that call code outside the graph, such as iterators, summaries and `py_func`, are left out
    with all that needs them, and importing warns of that.
    """

    def __init__(self, native: v1.GraphDef | None = None) -> None:
        self._native = native or v1.GraphDef(v1.Graph())

    @property
    def node(self) -> list[NodeDef]:
        """Those that have a name."""
        return [NodeDef(*node) for node in self._native.nodes()]

    def SerializeToString(self) -> bytes:
        return self._native.serialize()

    def ParseFromString(self, serialized: bytes) -> int:
        self._native = v1.GraphDef.parse(bytes(serialized))
        return len(serialized)

    @classmethod
    def FromString(cls, serialized: bytes) -> Self:
        return cls(v1.GraphDef.parse(bytes(serialized)))


def import_graph_def(
    graph_def: GraphDef,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Iterable[str] | None = None,
    name: str | None = None,
) -> list[Tensor] | None:
    """Adds its ops to the default graph, under `name`, which is by default "import".

    Args:
        graph_def: From `Graph.as_graph_def`.
        input_map: Tensors that take the place of those with these names.
        return_elements: The names of the tensors and operations to return.
        name: Leads the new names. It may be empty.
    """
    v1.note_placeholders()
    given = input_map or {}
    elements = graph_def._native.import_into_default(
        "import" if name is None else name,
        given.keys(),
        list(given.values()),
        return_elements or (),
    )
    return None if return_elements is None else elements


def extract_sub_graph(graph_def: GraphDef, dest_nodes: Iterable[str]) -> GraphDef:
    """Only what the operations of these names need."""
    return GraphDef(v1.extract_sub_graph(graph_def._native, dest_nodes))


def convert_variables_to_constants(
    sess: Any, input_graph_def: GraphDef, output_node_names: Iterable[str]
) -> GraphDef:
    """The same, with the session's values of the variables built in."""
    from tideflow.compat.v1._session import native_session

    return GraphDef(native_session(sess).freeze(input_graph_def._native, output_node_names))


def write_graph(
    graph_or_graph_def: Graph | GraphDef, logdir: str, name: str, as_text: bool = True
) -> str:
    """Writes a `GraphDef` to a file, and returns its path. It needs `as_text=False`."""
    refuse("write_graph", as_text=as_text)
    given = graph_or_graph_def
    graph_def = given if isinstance(given, GraphDef) else given.as_graph_def()
    path = os.path.join(logdir, name)
    makedirs(os.path.dirname(path) or ".")
    with GFile(path, "wb") as file:
        file.write(graph_def.SerializeToString())
    return path
