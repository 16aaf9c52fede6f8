"""Models as functions that build a graph, and the loops that train and evaluate them."""

from tideflow._absent import explain_absent_names as _explain_absent_names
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
from tideflow.estimator import inputs as inputs
from tideflow.estimator._estimator import Estimator as Estimator
from tideflow.estimator._estimator import train_and_evaluate as train_and_evaluate
from tideflow.estimator._specs import EstimatorSpec as EstimatorSpec
from tideflow.estimator._specs import EvalSpec as EvalSpec
from tideflow.estimator._specs import ModeKeys as ModeKeys
from tideflow.estimator._specs import RunConfig as RunConfig
from tideflow.estimator._specs import TrainSpec as TrainSpec

_explain_absent_names(__name__)
