"""Images."""

from enum import StrEnum as _StrEnum

from tideflow._core.image import *
from tideflow._core.io import decode_image as decode_image
from tideflow._core.io import decode_jpeg as decode_jpeg
from tideflow._core.io import decode_png as decode_png
from tideflow._core.io import encode_jpeg as encode_jpeg
from tideflow._core.io import encode_png as encode_png


class ResizeMethod(_StrEnum):
    """The values of the `method` of `resize`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
