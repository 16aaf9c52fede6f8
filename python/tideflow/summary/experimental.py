"""Where TensorFlow keeps the default step."""

from tideflow._core.summary import get_step as get_step
from tideflow._core.summary import set_step as set_step
