"""Summaries as ops. A session fetches them, and a `FileWriter` logs what it gives.

One that is made inside a loop or a branch reaches `merge_all`, with its values from all steps as
one: their mean, one histogram, or the first images.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from tideflow._absent import explain_absent_names
from tideflow._core import Tensor, v1
from tideflow.compat.v1._graph import Graph, GraphKeys, add_to_collections
from tideflow.compat.v1._graph_def import GraphDef, import_graph_def
from tideflow.compat.v1._summary_proto import Event as Event
from tideflow.compat.v1._summary_proto import Summary as Summary
from tideflow.errors import DTypeError

if TYPE_CHECKING:
    from tideflow.types import TensorLike

_Keys = Iterable[str] | None


def scalar(
    name: str, tensor: TensorLike, collections: _Keys = None, family: str | None = None
) -> Tensor:
    return v1.scalar_summary(name, tensor, v1.summary_options(collections, family, False, 1))


def histogram(
    name: str, values: TensorLike, collections: _Keys = None, family: str | None = None
) -> Tensor:
    return v1.histogram_summary(name, values, v1.summary_options(collections, family, False, 1))


def image(
    name: str,
    tensor: TensorLike,
    max_outputs: int = 3,
    collections: _Keys = None,
    family: str | None = None,
) -> Tensor:
    """Of [count, height, width, channels]. Floats are scaled, image by image, to fill the range."""
    options = v1.summary_options(collections, family, False, max_outputs)
    return v1.image_summary(name, tensor, options)


def text(name: str, tensor: TensorLike, collections: _Keys = None) -> Tensor:
    return v1.text_summary(name, tensor, v1.summary_options(collections, None, False, 1))


def merge(inputs: Iterable[Any], collections: _Keys = None, name: str | None = None) -> Tensor:
    merged = v1.merge_summaries(list(inputs), name or "Merge")
    add_to_collections(collections or (), merged)
    return merged


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    """All summaries of the default graph as one, or None if there are none."""
    return v1.merge_all(key, scope or "", name or "Merge")


# Before TensorFlow 0.12, a summary was given its whole tag.


def _tagged(op: Any, tag: str, values: Any, keys: _Keys, name: str | None, most: int = 1) -> Tensor:
    with v1.implicit_graph(values):
        summary: Tensor = op(tag, values, v1.summary_options(keys, None, True, most))
        return summary if name is None else v1.named(summary, name)


def _scalar_summary(tags: Any, values: Any, collections: _Keys = None, name: Any = None) -> Tensor:
    """`summary.scalar` under exactly this tag, or under a list of them."""
    if isinstance(tags, str):
        return _tagged(v1.scalar_summary, tags, values, collections, name)
    each = [_scalar_summary(tag, values[i], collections) for i, tag in enumerate(tags)]
    return merge(each, name=name)


def _histogram_summary(
    tag: str, values: Any, collections: _Keys = None, name: Any = None
) -> Tensor:
    """`summary.histogram` under exactly this tag."""
    return _tagged(v1.histogram_summary, tag, values, collections, name)


def _image_summary(
    tag: str, tensor: Any, max_images: int = 3, collections: _Keys = None, name: Any = None
) -> Tensor:
    """`summary.image` under exactly this tag."""
    return _tagged(v1.image_summary, tag, tensor, collections, name, max_images)


class FileWriter:
    """An event file in `logdir`, for TensorBoard."""

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Graph | GraphDef | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: GraphDef | None = None,
        filename_suffix: str | None = None,
    ) -> None:
        self._logdir = os.fspath(logdir)
        self._native = v1.file_writer(logdir, max_queue, flush_secs, filename_suffix or "")
        if drawn := graph or graph_def:
            self.add_graph(drawn)

    def add_summary(self, summary: bytes | Summary, global_step: Any = None) -> None:
        """Logs what a session gave for a summary, or one that was built by hand."""
        if hasattr(summary, "SerializeToString"):
            summary = summary.SerializeToString()
        if not isinstance(summary, bytes):
            raise DTypeError(f"add_summary takes what Session.run gave, but got {summary!r}.")
        self._native.add_summary(summary, 0 if global_step is None else int(global_step))

    def add_graph(self, graph: Graph | GraphDef) -> None:
        if isinstance(graph, GraphDef):
            graph_def, graph = graph, Graph()
            with graph.as_default():
                import_graph_def(graph_def, name="")
        self._native.add_graph(graph._native)

    def get_logdir(self) -> str:
        return self._logdir

    def flush(self) -> None:
        self._native.flush()

    def close(self) -> None:
        self._native.close()

    def reopen(self) -> None:
        """Goes on in a new file."""
        self._native.reopen()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


explain_absent_names(__name__)
