"""Models that are trained without gradients."""

from tideflow._core.estimators import *
