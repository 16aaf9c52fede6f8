"""Files: IDX, safetensors and TFRecord."""

from tideflow._core.io import *
