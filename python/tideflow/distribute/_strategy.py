"""Python's calling conventions around the library's strategies."""

from __future__ import annotations

import enum
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tideflow import _core, nest
from tideflow._core import distribute
from tideflow.autograph._conversion import converted
from tideflow.data import Dataset
from tideflow.errors import DTypeError, InvalidArgumentError


class ReduceOp(enum.Enum):
    SUM = "SUM"
    MEAN = "MEAN"


def _is_mean(reduce_op: ReduceOp | str) -> bool:
    name = reduce_op.upper() if isinstance(reduce_op, str) else getattr(reduce_op, "name", None)
    if name not in ReduceOp.__members__:
        raise InvalidArgumentError(f'`reduce_op` must be "SUM" or "MEAN", not {reduce_op!r}.')
    return name == "MEAN"


class ValueContext(NamedTuple):
    """Tells a function that makes a replica's value which replica that is."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1


class Task(NamedTuple):
    """What programs read from a `cluster_resolver`, to find the chief."""

    task_type: str
    task_id: int


_by_id: weakref.WeakValueDictionary[int, Strategy] = weakref.WeakValueDictionary()


class Strategy:
    """Runs code on replicas, each of which takes some rows of every batch."""

    def __init__(self, native: distribute.Strategy) -> None:
        self._native = native
        self.cluster_resolver: Task | None = None
        _by_id[native.id] = self

    @property
    def num_replicas_in_sync(self) -> int:
        return self._native.num_replicas_in_sync

    @property
    def num_workers(self) -> int:
        return self._native.num_workers

    @property
    def worker_index(self) -> int:
        return self._native.worker_index

    @property
    def is_chief(self) -> bool:
        """The chief alone writes summaries and checkpoints."""
        return self.worker_index == 0

    @property
    def bytes_sent(self) -> int:
        """What this process has given to MPI so far."""
        return self._native.bytes_sent

    def scope(self) -> _core.Scope:
        """Within it, new variables take the chief's values, and models take this strategy."""
        return self._native.scope(self)

    def run(
        self,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        """Calls `fn` on each replica, with that replica's part of each `PerReplica`.

        Optimizers sum the replicas' gradients, and metrics their totals. Batch normalization and
        random draws act on the whole batch.
        """
        if not isinstance(args, (list, tuple)):
            raise DTypeError(f"`args` must be a tuple or a list, not {args!r}.")
        call = (tuple(args), dict(kwargs or {}))
        leaves = nest.flatten(call)
        # Anything else reaches `fn` as the object that it is.
        kinds = (distribute.PerReplica, _core.Tensor)
        places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, kinds)]

        def on_replica(own: list[Any]) -> Any:
            replaced = dict(zip(places, own, strict=True))
            flat = [replaced.get(i, leaf) for i, leaf in enumerate(leaves)]
            own_args, own_kwargs = nest.pack_sequence_as(call, flat)
            return converted(fn)(*own_args, **own_kwargs)

        return self._native.run(on_replica, [leaves[i] for i in places])

    def reduce(self, reduce_op: ReduceOp | str, value: Any, axis: int | None = None) -> Any:
        """Each leaf, reduced over all replicas and, if there is one, along `axis` too."""
        return self._native.reduce(_is_mean(reduce_op), value, axis)

    def gather(self, value: Any, axis: int = 0) -> Any:
        """Each leaf, joined over all replicas along `axis`."""
        return self._native.gather(value, axis)

    def experimental_local_results(self, value: Any) -> Any:
        """A tuple with `value` as each replica of this process sees it."""
        return self._native.local_results(value)

    def experimental_distribute_dataset(self, dataset: Dataset) -> Any:
        """A dataset in which each replica has its rows of each of these batches."""
        return self._native.distribute_dataset(dataset)

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[distribute.InputContext], Dataset]
    ) -> Any:
        """Each worker reads a dataset of its own, whose batches are for one replica."""
        return self._native.distribute_datasets_from_function(dataset_fn)

    def experimental_distribute_values_from_function(
        self, value_fn: Callable[[ValueContext], Any]
    ) -> Any:
        """What `value_fn` gives for each replica of this process."""
        return self._native.distribute_values_from_function(
            lambda replica: value_fn(ValueContext(replica, self.num_replicas_in_sync))
        )

    def broadcast(self, module: _core.Module) -> None:
        """Gives all of the module's state the chief's values."""
        self._native.broadcast(module)

    def barrier(self) -> None:
        """Waits for all workers."""
        self._native.barrier()

    distribute_dataset = experimental_distribute_dataset
    experimental_distribute_datasets_from_function = distribute_datasets_from_function


_default = Strategy(distribute.Strategy())


def strategy_for(native: distribute.Strategy) -> Strategy:
    return _by_id.get(native.id) or Strategy(native)


def get_strategy() -> Strategy:
    """That of the innermost scope, or else the default one, which has one replica."""
    return strategy_for(distribute.Strategy.current())


def has_strategy() -> bool:
    return get_strategy() is not _default


def in_cross_replica_context() -> bool:
    """Whether this is within a strategy's scope, but not in its `run`."""
    return has_strategy() and not distribute.in_replica()


@dataclass(frozen=True)
class ReplicaContext:
    """What code on one replica can ask, and do together with the others."""

    strategy: Strategy

    @property
    def num_replicas_in_sync(self) -> int:
        return self.strategy.num_replicas_in_sync

    @property
    def replica_id_in_sync_group(self) -> _core.Tensor:
        return distribute.replica_id()

    def all_reduce(self, reduce_op: ReduceOp | str, value: Any) -> Any:
        """Each tensor of `value`, reduced over the replicas. It is differentiable."""
        return distribute.all_reduce(_is_mean(reduce_op), value)

    def all_gather(self, value: Any, axis: int = 0) -> Any:
        """Each tensor of `value`, joined with those of the others. It is differentiable."""
        return distribute.all_gather(value, axis)


def get_replica_context() -> ReplicaContext | None:
    """None in a strategy's scope outside its `run`."""
    return None if in_cross_replica_context() else ReplicaContext(get_strategy())
