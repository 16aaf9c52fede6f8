"""Products, norms and parts of matrices."""

from tideflow._core.arrays import eye as eye
from tideflow._core.linalg import *
