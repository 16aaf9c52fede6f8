"""Learning rates that depend on the step."""

from tideflow._core.schedules import CosineDecay as CosineDecay
from tideflow._core.schedules import CosineDecayRestarts as CosineDecayRestarts
from tideflow._core.schedules import ExponentialDecay as ExponentialDecay
from tideflow._core.schedules import InverseTimeDecay as InverseTimeDecay
from tideflow._core.schedules import LearningRateSchedule as LearningRateSchedule
from tideflow._core.schedules import PiecewiseConstantDecay as PiecewiseConstantDecay
from tideflow._core.schedules import PolynomialDecay as PolynomialDecay
from tideflow.keras._serialization import deserializer, serialize_keras_object

serialize = serialize_keras_object
deserialize = deserializer("optimizers.schedules")
