"""Sessions."""

from __future__ import annotations

import contextlib
import types
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from tideflow import _core, dtypes
from tideflow._core import v1
from tideflow.compat.v1._building import refuse
from tideflow.compat.v1._graph import Graph, get_default_graph
from tideflow.compat.v1._graph import graph_for as graph_for
from tideflow.compat.v1._graph_def import GraphDef
from tideflow.compat.v1._shapes import GraphShape as GraphShape
from tideflow.errors import DTypeError, InvalidArgumentError

Feeds = Mapping[Any, Any] | None


class GPUOptions(types.SimpleNamespace):
    """Hints with no effect, since everything runs on the CPU."""


class ConfigProto:
    """Hints about devices and threads. Only `intra_op_parallelism_threads` has an effect."""

    __slots__ = (
        "allow_soft_placement",
        "device_count",
        "gpu_options",
        "inter_op_parallelism_threads",
        "intra_op_parallelism_threads",
        "log_device_placement",
    )

    def __init__(
        self,
        *,
        allow_soft_placement: bool = False,
        log_device_placement: bool = False,
        device_count: Mapping[str, int] | None = None,
        gpu_options: GPUOptions | None = None,
        inter_op_parallelism_threads: int = 0,
        intra_op_parallelism_threads: int = 0,
    ) -> None:
        self.allow_soft_placement = allow_soft_placement
        self.log_device_placement = log_device_placement
        self.device_count = dict(device_count or {})
        self.gpu_options = gpu_options or GPUOptions()
        self.inter_op_parallelism_threads = inter_op_parallelism_threads
        self.intra_op_parallelism_threads = intra_op_parallelism_threads


def apply_config(config: ConfigProto | None) -> None:
    if config is not None and config.intra_op_parallelism_threads > 0:
        _core.set_intra_op_parallelism_threads(config.intra_op_parallelism_threads)


def _as_array(value: Any, dtype: dtypes.DType) -> Any:
    if _core.is_symbolic_tensor(value):
        raise DTypeError(f"A feed must be data, but is {value!r}. Fetch it first.")
    return value if dtype == dtypes.string else np.asarray(value, dtype.as_numpy_dtype)


def feed_pairs(graph: Graph, feed_dict: Feeds) -> list[tuple[Any, Any]]:
    """A key may be a name, or a tuple of tensors, as a cell's state is."""
    pairs: list[tuple[Any, Any]] = []

    def add(key: Any, value: Any) -> None:
        if isinstance(key, tuple):
            for pair in zip(key, value, strict=True):
                add(*pair)
            return
        target = graph.get_tensor_by_name(key) if isinstance(key, str) else key
        if not isinstance(target, _core.Tensor):
            raise DTypeError(f"Only a tensor can be fed, and not {target!r}.")
        pairs.append((target, _as_array(value, target.dtype)))

    for item in (feed_dict or {}).items():
        add(*item)
    return pairs


_sessions: weakref.WeakValueDictionary[int, Session] = weakref.WeakValueDictionary()


def session_for(native: v1.Session) -> Session:
    """The one Python object of a session."""
    return _sessions.get(native.address) or Session.__new__(Session)._holding(native)


class Session:
    """The values of a graph's variables, and the means to run it. Any thread may use it.

    As a `with` block it is the default session, its graph is the default graph, and it is closed at
    the end.
    """

    def __init__(
        self, target: str = "", graph: Graph | None = None, config: ConfigProto | None = None
    ) -> None:
        refuse("Session", target=target or None)
        apply_config(config)
        self._holding(v1.Session((graph or get_default_graph())._native))

    def _holding(self, native: v1.Session) -> Session:
        self._native = native
        self.graph = graph_for(native.graph)
        self._blocks = contextlib.ExitStack()
        _sessions[native.address] = self
        return self

    @property
    def graph_def(self) -> GraphDef:
        return self.graph.as_graph_def()

    def run(
        self, fetches: Any, feed_dict: Feeds = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """Computes `fetches`, and only what they need.

        Args:
            fetches: Tensors, operations, variables and names, in any lists, tuples and dicts.
            feed_dict: Values for placeholders, or for any other tensors, which are then not
                computed.
            options: Not supported.
            run_metadata: Not supported.

        Returns:
            NumPy's values in the structure of `fetches`, with None for each operation.
        """
        refuse("Session.run", options=options, run_metadata=run_metadata)
        return self._native.run(fetches, feed_pairs(self.graph, feed_dict))

    def make_callable(self, fetches: Any, feed_list: Sequence[Any] = ()) -> Callable[..., Any]:
        """A function from the values of `feed_list` to those of `fetches`."""
        return lambda *values: self.run(fetches, dict(zip(feed_list, values, strict=True)))

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """Inside the block, `eval()` and `run()` use this session."""
        self._native.push_default()
        try:
            yield self
        finally:
            self._native.withdraw_default()

    def close(self) -> None:
        self._native.close()

    def __enter__(self) -> Self:
        self._blocks.callback(self.close)
        self._blocks.enter_context(self.graph.as_default())
        return self._blocks.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self._blocks.close()


class InteractiveSession(Session):
    """A session that is the default one until it is closed."""

    def __init__(
        self, target: str = "", graph: Graph | None = None, config: ConfigProto | None = None
    ) -> None:
        super().__init__(target, graph, config)
        self._native.push_default()

    def close(self) -> None:
        self._native.withdraw_default()
        super().close()


def get_default_session() -> Session | None:
    """That of the innermost `with` block on this thread, if there is one."""
    native = v1.get_default_session()
    return None if native is None else session_for(native)


def _chosen(session: Any) -> Any:
    session = session or get_default_session()
    if session is None:
        raise InvalidArgumentError(
            "There is no default session. Pass session=, or use `with Session():`."
        )
    return session


def native_session(session: Any) -> v1.Session:
    """Of a session, or of a monitored one."""
    session = session.raw_session() if hasattr(session, "raw_session") else session
    if not isinstance(session, Session):
        raise DTypeError(f"expected a Session, but got {session!r}.")
    return session._native


def evaluate(element: Any, feed_dict: Feeds, session: Any) -> Any:
    # A variable's `eval` takes the session first.
    if hasattr(feed_dict, "run"):
        feed_dict, session = None, feed_dict
    return _chosen(session).run(element, feed_dict)


def load(variable: _core.Variable, value: Any, session: Any) -> None:
    array = _core.convert_to_tensor(_as_array(value, variable.dtype), variable.dtype)
    native_session(_chosen(session)).load(variable, array)
