"""The older path of `keras.utils.pad_sequences`."""

from tideflow.keras.utils import pad_sequences as pad_sequences
