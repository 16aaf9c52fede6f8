"""TensorFlow's choices of how to sum over devices. They are performance hints with no effect."""

import enum
from dataclasses import dataclass


class CrossDeviceOps:
    """The base of the choices for `MirroredStrategy`."""


@dataclass(frozen=True)
class ReductionToOneDevice(CrossDeviceOps):
    reduce_to_device: str | None = None


@dataclass(frozen=True)
class HierarchicalCopyAllReduce(CrossDeviceOps):
    num_packs: int = 1


@dataclass(frozen=True)
class NcclAllReduce(CrossDeviceOps):
    num_packs: int = 1


class CommunicationImplementation(enum.Enum):
    AUTO = "AUTO"
    RING = "RING"
    NCCL = "NCCL"


@dataclass(frozen=True, kw_only=True)
class CommunicationOptions:
    bytes_per_pack: int = 0
    implementation: CommunicationImplementation = CommunicationImplementation.AUTO
