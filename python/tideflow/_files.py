"""The Python side of file formats: options and results."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from tideflow._core import Tensor

PathLike: TypeAlias = str | bytes | os.PathLike[str] | Tensor


@dataclass
class TFRecordOptions:
    """How a `TFRecordWriter` packs its file: "GZIP" or "ZLIB", at a level from 0 to 9."""

    compression_type: str | None = None
    _: KW_ONLY
    compression_level: int | None = None
