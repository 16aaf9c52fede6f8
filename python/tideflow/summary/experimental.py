"""Where TensorFlow keeps `set_step`."""

from tideflow._core.summary import set_step as set_step
