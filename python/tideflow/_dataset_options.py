"""What `Dataset.with_options` takes."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import ClassVar

from tideflow.errors import InvalidArgumentError


@dataclass(slots=True)
class ThreadingOptions:
    max_intra_op_parallelism: int | None = None
    private_threadpool_size: int | None = None


class AutoShardPolicy(enum.IntEnum):
    """All but `OFF` mean the same: each replica takes its rows of every batch."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2


@dataclass(slots=True)
class DistributeOptions:
    #: Whether this process is one of several workers.
    must_shard: ClassVar[bool] = False

    auto_shard_policy: AutoShardPolicy = AutoShardPolicy.AUTO

    def check(self) -> None:
        if self.must_shard and self.auto_shard_policy == AutoShardPolicy.OFF:
            raise InvalidArgumentError(
                "workers always share out the rows of a batch. To give each its own data, use "
                "`strategy.distribute_datasets_from_function`."
            )


@dataclass(slots=True)
class Options:
    """TensorFlow's hints for `with_options`, which have no effect. Any other is an error."""

    deterministic: bool | None = None
    experimental_deterministic: bool | None = None
    experimental_distribute: DistributeOptions = field(default_factory=DistributeOptions)
    threading: ThreadingOptions = field(default_factory=ThreadingOptions)
