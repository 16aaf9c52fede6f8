"""Activations, convolutions, pooling and losses."""

from tideflow._core.convolutions import *
from tideflow._core.distribute import compute_average_loss as compute_average_loss
from tideflow._core.distribute import scale_regularization_loss as scale_regularization_loss
from tideflow._core.layers import _batch_normalization
from tideflow._core.linalg import l2_normalize as l2_normalize
from tideflow._core.math import sigmoid as sigmoid
from tideflow._core.math import tanh as tanh
from tideflow._core.math import zero_fraction as zero_fraction
from tideflow._core.nn import *
from tideflow._core.nn import local_response_normalization
from tideflow._core.random import dropout as dropout
from tideflow._core.recurrent import feed_back as feed_back
from tideflow._indexing import top_k as top_k
from tideflow._nn import *

batch_normalization = _batch_normalization
lrn = local_response_normalization
