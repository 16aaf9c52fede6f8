"""Layers that are whole networks."""

from tideflow._core.models import Model as Model
from tideflow._core.models import Sequential as Sequential
from tideflow.keras._model_config import clone_model as clone_model
from tideflow.keras._model_config import model_from_json as model_from_json
from tideflow.keras._saving import load_model as load_model
from tideflow.keras._saving import save_model as save_model

#: The class that Keras's configs give to a model that was made from inputs and outputs.
Functional = Model
