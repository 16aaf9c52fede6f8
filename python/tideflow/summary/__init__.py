"""Logs that TensorBoard reads, and a progress bar."""

from tideflow._core.summary import *
from tideflow.summary import experimental as experimental
