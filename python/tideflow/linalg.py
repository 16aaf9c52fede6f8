"""Products, norms, parts and factorisations of matrices."""

from tideflow._core.arrays import eye as eye
from tideflow._core.factorizations import *
from tideflow._core.linalg import *
