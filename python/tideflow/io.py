"""Files, and the formats of what they hold."""

from tideflow._core.io import *
from tideflow._files import TFRecordOptions as TFRecordOptions
