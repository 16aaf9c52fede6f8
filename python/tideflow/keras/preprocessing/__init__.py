"""Older paths of helpers that `keras.utils` has."""

from tideflow.keras.preprocessing import sequence as sequence
