"""The paths that TensorFlow's programs use."""

from tideflow._absent import explain_absent_names as _explain_absent_names
from tideflow.distribute._hints import CommunicationImplementation as CommunicationImplementation
from tideflow.distribute._hints import CommunicationOptions as CommunicationOptions
from tideflow.distribute._strategies import (
    MultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy,
)
from tideflow.distribute._strategy import ValueContext as ValueContext

_explain_absent_names(__name__)
