"""Tideflow's own version, which is not one of TensorFlow's."""

from tideflow._core import version as _version

VERSION: str = _version
