"""The kinds of strategy."""

from __future__ import annotations

from collections.abc import Sequence

from tideflow import config
from tideflow._core import distribute
from tideflow._dataset_options import DistributeOptions
from tideflow.distribute._hints import CommunicationOptions, CrossDeviceOps
from tideflow.distribute._strategy import Strategy, Task
from tideflow.errors import DTypeError


def _require_hint(name: str, hint: object, kind: type) -> None:
    if hint is not None and not isinstance(hint, kind):
        raise DTypeError(f"`{name}` must be a {kind.__name__}, not {hint!r}.")


class MirroredStrategy(Strategy):
    """Replicas on threads of this process, which share its cores and one copy of the model.

    Args:
        devices: A name for each replica, such as "/cpu:1". By default the logical devices.
        cross_device_ops: A hint with no effect.
    """

    def __init__(
        self,
        devices: Sequence[str | config.LogicalDevice] | None = None,
        cross_device_ops: CrossDeviceOps | None = None,
    ) -> None:
        _require_hint("cross_device_ops", cross_device_ops, CrossDeviceOps)
        listed = config.list_logical_devices() if devices is None else devices
        is_listed = isinstance(listed, (list, tuple))
        names = [getattr(device, "name", device) for device in listed] if is_listed else []
        if not is_listed or not all(isinstance(name, str) for name in names):
            raise DTypeError(f'`devices` must be a list of names like "/cpu:0", not {devices!r}.')
        super().__init__(distribute.Strategy.mirrored([str(name) for name in names]))


class OneDeviceStrategy(Strategy):
    """One replica."""

    def __init__(self, device: str) -> None:
        super().__init__(distribute.Strategy.mirrored([device]))


class MultiWorkerMirroredStrategy(Strategy):
    """One replica in each process that `mpirun` or `srun` has started, or else in this one alone.

    Make it before anything is logged. `communication_options` is a hint with no effect.
    """

    def __init__(self, *, communication_options: CommunicationOptions | None = None) -> None:
        _require_hint("communication_options", communication_options, CommunicationOptions)
        super().__init__(distribute.Strategy.multi_worker())
        self.cluster_resolver = Task("worker", self.worker_index)
        DistributeOptions.must_shard = self.num_workers > 1
