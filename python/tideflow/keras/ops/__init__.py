"""Keras 3's functions for custom layers and losses, on Tideflow's ops.

Unlike the functions under `tf`, they promote dtypes: integers become floats where floats are
needed, and two operands take the wider dtype.
"""

from tideflow.keras.ops._arrays import *
from tideflow.keras.ops._control import *
from tideflow.keras.ops._math import *
from tideflow.keras.ops.linalg import *
from tideflow.keras.ops.nn import *
