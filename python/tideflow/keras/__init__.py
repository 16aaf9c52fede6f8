"""Models and their parts, under Keras 3's names."""

from tideflow._core import name_scope as name_scope
from tideflow._core import version as _version
from tideflow.keras import activations as activations
from tideflow.keras import backend as backend
from tideflow.keras import callbacks as callbacks
from tideflow.keras import config as config
from tideflow.keras import constraints as constraints
from tideflow.keras import initializers as initializers
from tideflow.keras import layers as layers
from tideflow.keras import losses as losses
from tideflow.keras import metrics as metrics
from tideflow.keras import models as models
from tideflow.keras import ops as ops
from tideflow.keras import optimizers as optimizers
from tideflow.keras import preprocessing as preprocessing
from tideflow.keras import random as random
from tideflow.keras import regularizers as regularizers
from tideflow.keras import saving as saving
from tideflow.keras import utils as utils
from tideflow.keras._variable import Variable as Variable
from tideflow.keras.layers import Input as Input
from tideflow.keras.layers import InputSpec as InputSpec
from tideflow.keras.layers import Layer as Layer
from tideflow.keras.models import Model as Model
from tideflow.keras.models import Sequential as Sequential

__version__ = _version

Initializer = initializers.Initializer
Loss = losses.Loss
Metric = metrics.Metric
Optimizer = optimizers.Optimizer
Regularizer = regularizers.Regularizer
