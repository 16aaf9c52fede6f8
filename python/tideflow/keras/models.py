"""Layers that are whole networks."""

from tideflow._core.models import Network
from tideflow._core.models import Sequential as Sequential
from tideflow.keras._model_config import clone_model as clone_model
from tideflow.keras._model_config import model_from_json as model_from_json


class Model(Network):
    """A network that is made from inputs and outputs, or written as a subclass."""


#: The class that Keras's configs give to a model that was made from inputs and outputs.
Functional = Model
