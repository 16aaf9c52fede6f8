"""Elementwise maths, reductions and segments."""

from tideflow._core.linalg import l2_normalize as l2_normalize
from tideflow._core.math import *
from tideflow._core.measures import *
from tideflow._core.nn import confusion_matrix as confusion_matrix
from tideflow._core.nn import in_top_k as in_top_k
from tideflow._core.nn import log_softmax as log_softmax
from tideflow._core.nn import softmax as softmax
from tideflow._core.nn import softplus as softplus
from tideflow._core.nn import softsign as softsign
from tideflow._core.reductions import *
from tideflow._indexing import top_k as top_k
