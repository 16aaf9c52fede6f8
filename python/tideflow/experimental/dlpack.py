"""Exchanging tensors as DLPack capsules."""

from typing import Any

from tideflow._core import Tensor
from tideflow._core import from_dlpack as from_dlpack


def to_dlpack(tf_tensor: Tensor) -> Any:
    """A capsule with a copy, because this form of DLPack cannot mark memory as read-only."""
    return tf_tensor.__dlpack__()
