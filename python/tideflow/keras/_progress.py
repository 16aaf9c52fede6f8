"""The progress bar of `keras.utils`."""

from tideflow._core.callbacks import Progbar as Progbar
