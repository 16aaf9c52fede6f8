"""Older paths of helpers that `keras.utils` has."""

from tideflow.keras.preprocessing import sequence as sequence
from tideflow.keras.utils import image_dataset_from_directory as image_dataset_from_directory
from tideflow.keras.utils import timeseries_dataset_from_array as timeseries_dataset_from_array
