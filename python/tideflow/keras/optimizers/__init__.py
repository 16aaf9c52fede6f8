"""Rules that update variables from their gradients."""

from tideflow._core.optimizers import *
