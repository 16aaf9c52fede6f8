"""Models to files, and objects to plain data, and back."""

from tideflow.keras._saving import load_model as load_model
from tideflow.keras._saving import load_weights as load_weights
from tideflow.keras._saving import save_model as save_model
from tideflow.keras._saving import save_weights as save_weights
from tideflow.keras._serialization import custom_object_scope as custom_object_scope
from tideflow.keras._serialization import deserialize_keras_object as deserialize_keras_object
from tideflow.keras._serialization import get_custom_objects as get_custom_objects
from tideflow.keras._serialization import register_keras_serializable as register_keras_serializable
from tideflow.keras._serialization import serialize_keras_object as serialize_keras_object

CustomObjectScope = custom_object_scope
