"""Layers that are whole networks."""

from tideflow._core.models import Model as Model
from tideflow._core.models import Sequential as Sequential
from tideflow.keras._model_config import clone_model as clone_model
from tideflow.keras._model_config import model_from_json as model_from_json

#: The class that Keras's configs give to a model that was made from inputs and outputs.
Functional = Model
