"""TensorFlow 1's optimizers, saver, hooks and monitored sessions, beside all of `tf.train`."""

from typing import TYPE_CHECKING, Any

from tideflow import train as _train
from tideflow.compat.v1._building import mirror as _mirror
from tideflow.compat.v1._graph_def import write_graph as write_graph
from tideflow.compat.v1._summary_proto import summary_iterator as summary_iterator
from tideflow.compat.v1.summary import FileWriter as _FileWriter
from tideflow.compat.v1.train._coordinator import Coordinator as Coordinator
from tideflow.compat.v1.train._decays import ExponentialMovingAverage as ExponentialMovingAverage
from tideflow.compat.v1.train._decays import cosine_decay as cosine_decay
from tideflow.compat.v1.train._decays import cosine_decay_restarts as cosine_decay_restarts
from tideflow.compat.v1.train._decays import create_global_step as create_global_step
from tideflow.compat.v1.train._decays import exponential_decay as exponential_decay
from tideflow.compat.v1.train._decays import get_global_step as get_global_step
from tideflow.compat.v1.train._decays import get_or_create_global_step as get_or_create_global_step
from tideflow.compat.v1.train._decays import global_step as global_step
from tideflow.compat.v1.train._decays import inverse_time_decay as inverse_time_decay
from tideflow.compat.v1.train._decays import natural_exp_decay as natural_exp_decay
from tideflow.compat.v1.train._decays import piecewise_constant as piecewise_constant
from tideflow.compat.v1.train._decays import polynomial_decay as polynomial_decay
from tideflow.compat.v1.train._hooks import CheckpointSaverHook as CheckpointSaverHook
from tideflow.compat.v1.train._hooks import CheckpointSaverListener as CheckpointSaverListener
from tideflow.compat.v1.train._hooks import FeedFnHook as FeedFnHook
from tideflow.compat.v1.train._hooks import FinalOpsHook as FinalOpsHook
from tideflow.compat.v1.train._hooks import LoggingTensorHook as LoggingTensorHook
from tideflow.compat.v1.train._hooks import NanLossDuringTrainingError as NanLossDuringTrainingError
from tideflow.compat.v1.train._hooks import NanTensorHook as NanTensorHook
from tideflow.compat.v1.train._hooks import SecondOrStepTimer as SecondOrStepTimer
from tideflow.compat.v1.train._hooks import SessionRunArgs as SessionRunArgs
from tideflow.compat.v1.train._hooks import SessionRunContext as SessionRunContext
from tideflow.compat.v1.train._hooks import SessionRunHook as SessionRunHook
from tideflow.compat.v1.train._hooks import SessionRunValues as SessionRunValues
from tideflow.compat.v1.train._hooks import StepCounterHook as StepCounterHook
from tideflow.compat.v1.train._hooks import StopAtStepHook as StopAtStepHook
from tideflow.compat.v1.train._hooks import SummarySaverHook as SummarySaverHook
from tideflow.compat.v1.train._monitored import ChiefSessionCreator as ChiefSessionCreator
from tideflow.compat.v1.train._monitored import MonitoredSession as MonitoredSession
from tideflow.compat.v1.train._monitored import MonitoredTrainingSession as MonitoredTrainingSession
from tideflow.compat.v1.train._monitored import Scaffold as Scaffold
from tideflow.compat.v1.train._monitored import SingularMonitoredSession as SingularMonitoredSession
from tideflow.compat.v1.train._optimizers import AdadeltaOptimizer as AdadeltaOptimizer
from tideflow.compat.v1.train._optimizers import AdagradOptimizer as AdagradOptimizer
from tideflow.compat.v1.train._optimizers import AdamOptimizer as AdamOptimizer
from tideflow.compat.v1.train._optimizers import FtrlOptimizer as FtrlOptimizer
from tideflow.compat.v1.train._optimizers import (
    GradientDescentOptimizer as GradientDescentOptimizer,
)
from tideflow.compat.v1.train._optimizers import MomentumOptimizer as MomentumOptimizer
from tideflow.compat.v1.train._optimizers import Optimizer as Optimizer
from tideflow.compat.v1.train._optimizers import RMSPropOptimizer as RMSPropOptimizer
from tideflow.compat.v1.train._saver import Saver as Saver
from tideflow.compat.v1.train._saver import checkpoint_exists as checkpoint_exists
from tideflow.compat.v1.train._saver import get_checkpoint_state as get_checkpoint_state
from tideflow.compat.v1.train._saver import import_meta_graph as import_meta_graph
from tideflow.compat.v1.train._saver import init_from_checkpoint as init_from_checkpoint
from tideflow.compat.v1.train._saver import latest_checkpoint as latest_checkpoint

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


NewCheckpointReader = _train.CheckpointReader
SummaryWriter = _FileWriter
piecewise_constant_decay = piecewise_constant

_mirror(__name__, _train, as_ops=False)
