"""TensorFlow's older API, as `v1`, and its present one, as `v2`."""

import sys

import tideflow as v2
from tideflow._absent import explain_absent_names as _explain_absent_names
from tideflow.compat import v1 as v1
from tideflow.errors import DTypeError

__all__ = ["as_bytes", "as_str", "as_str_any", "as_text", "v1", "v2"]

sys.modules[f"{__name__}.v2"] = v2


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    if isinstance(bytes_or_text, (bytes, bytearray)):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    if not isinstance(bytes_or_text, (bytes, str)):
        raise DTypeError(f"expected bytes or text, but got {bytes_or_text!r}.")
    return bytes_or_text.decode(encoding) if isinstance(bytes_or_text, bytes) else bytes_or_text


as_str = as_text


def as_str_any(value: object, encoding: str = "utf-8") -> str:
    return as_text(value, encoding) if isinstance(value, bytes) else str(value)


_explain_absent_names(__name__)
