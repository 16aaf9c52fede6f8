"""Training one model on several replicas, in one process or across machines."""

from tideflow._absent import explain_absent_names as _explain_absent_names
from tideflow._core.distribute import InputContext as InputContext
from tideflow._core.distribute import PerReplica as PerReplica
from tideflow.data import Dataset as _Dataset
from tideflow.data import Iterator as _Iterator
from tideflow.distribute import experimental as experimental
from tideflow.distribute._hints import CrossDeviceOps as CrossDeviceOps
from tideflow.distribute._hints import HierarchicalCopyAllReduce as HierarchicalCopyAllReduce
from tideflow.distribute._hints import NcclAllReduce as NcclAllReduce
from tideflow.distribute._hints import ReductionToOneDevice as ReductionToOneDevice
from tideflow.distribute._strategies import MirroredStrategy as MirroredStrategy
from tideflow.distribute._strategies import (
    MultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy,
)
from tideflow.distribute._strategies import OneDeviceStrategy as OneDeviceStrategy
from tideflow.distribute._strategy import ReduceOp as ReduceOp
from tideflow.distribute._strategy import ReplicaContext as ReplicaContext
from tideflow.distribute._strategy import Strategy as Strategy
from tideflow.distribute._strategy import get_replica_context as get_replica_context
from tideflow.distribute._strategy import get_strategy as get_strategy
from tideflow.distribute._strategy import has_strategy as has_strategy
from tideflow.distribute._strategy import in_cross_replica_context as in_cross_replica_context

DistributedDataset = _Dataset
DistributedIterator = _Iterator
DistributedValues = PerReplica

_explain_absent_names(__name__)
