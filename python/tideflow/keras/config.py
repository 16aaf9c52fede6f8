"""Keras's settings, which `keras.backend` has too."""

from tideflow.keras.backend import backend as backend
from tideflow.keras.backend import epsilon as epsilon
from tideflow.keras.backend import floatx as floatx
from tideflow.keras.backend import image_data_format as image_data_format
from tideflow.keras.backend import set_epsilon as set_epsilon
from tideflow.keras.backend import set_floatx as set_floatx
from tideflow.keras.backend import set_image_data_format as set_image_data_format
