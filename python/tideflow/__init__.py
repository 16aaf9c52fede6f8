"""Tideflow: a training framework with TensorFlow's API. Use it as `import tideflow as tf`."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from tideflow import _core
from tideflow import autograph as autograph
from tideflow import config as config
from tideflow import data as data
from tideflow import debugging as debugging
from tideflow import dtypes as dtypes
from tideflow import errors as errors
from tideflow import estimators as estimators
from tideflow import experimental as experimental
from tideflow import image as image
from tideflow import io as io
from tideflow import keras as keras
from tideflow import linalg as linalg
from tideflow import lookup as lookup
from tideflow import math as math
from tideflow import nest as nest
from tideflow import nn as nn
from tideflow import onnx as onnx
from tideflow import random as random
from tideflow import saved_model as saved_model
from tideflow import seq2seq as seq2seq
from tideflow import sparse as sparse
from tideflow import strings as strings
from tideflow import summary as summary
from tideflow import test as test
from tideflow import train as train
from tideflow import types as types
from tideflow import version as version
from tideflow._absent import explain_absent_names_in_package as _explain_absent_names
from tideflow._aggregation import VariableAggregation as VariableAggregation
from tideflow._aggregation import VariableSynchronization as VariableSynchronization
from tideflow._autodiff import GradientTape as GradientTape
from tideflow._autodiff import UnconnectedGradients as UnconnectedGradients
from tideflow._autodiff import custom_gradient as custom_gradient
from tideflow._autodiff import recompute_grad as recompute_grad
from tideflow._control import case as case
from tideflow._control import cond as cond
from tideflow._control import foldl as foldl
from tideflow._control import foldr as foldr
from tideflow._control import map_fn as map_fn
from tideflow._control import recur as recur
from tideflow._control import scan as scan
from tideflow._control import switch_case as switch_case
from tideflow._control import vectorized_map as vectorized_map
from tideflow._control import while_loop as while_loop
from tideflow._core import Module as Module
from tideflow._core import Tensor as Tensor
from tideflow._core import Variable as Variable
from tideflow._core import constant as constant
from tideflow._core import convert_to_tensor as convert_to_tensor
from tideflow._core import device as device
from tideflow._core import executing_eagerly as executing_eagerly
from tideflow._core import from_dlpack as from_dlpack
from tideflow._core import init_scope as init_scope
from tideflow._core import is_symbolic_tensor as is_symbolic_tensor
from tideflow._core import is_tensor as is_tensor
from tideflow._core import name_scope as name_scope
from tideflow._core.arrays import *
from tideflow._core.control import TensorArray as TensorArray
from tideflow._core.indexing import *
from tideflow._core.linalg import *
from tideflow._core.math import *
from tideflow._core.reductions import *
from tideflow._function import function as function
from tideflow._host import numpy_function as numpy_function
from tideflow._host import py_function as py_function
from tideflow._indexing import IndexedSlices as IndexedSlices
from tideflow._indexing import strided_slice as strided_slice
from tideflow._indexing import unique as unique
from tideflow._printing import print as print
from tideflow._shapes import TensorShape as TensorShape
from tideflow._shapes import TensorSpec as TensorSpec
from tideflow._utilities import broadcast_static_shape as broadcast_static_shape
from tideflow._utilities import get_current_name_scope as get_current_name_scope
from tideflow._utilities import get_logger as get_logger
from tideflow._utilities import get_static_value as get_static_value
from tideflow._utilities import grad_pass_through as grad_pass_through
from tideflow._utilities import identity_n as identity_n
from tideflow._utilities import inside_function as inside_function
from tideflow._utilities import shape_n as shape_n
from tideflow._utilities import timestamp as timestamp
from tideflow._utilities import type_spec_from_value as type_spec_from_value
from tideflow.debugging import Assert as Assert
from tideflow.debugging import assert_equal as assert_equal
from tideflow.debugging import assert_greater as assert_greater
from tideflow.debugging import assert_less as assert_less
from tideflow.debugging import assert_rank as assert_rank
from tideflow.dtypes import *

__version__ = version.VERSION
newaxis = None
as_string = strings.as_string

initializers = keras.initializers
losses = keras.losses
metrics = keras.metrics
optimizers = keras.optimizers
zeros_initializer = initializers.Zeros
ones_initializer = initializers.Ones
constant_initializer = initializers.Constant
random_normal_initializer = initializers.RandomNormal
random_uniform_initializer = initializers.RandomUniform
SparseTensor = sparse.SparseTensor
# These two need the extension, which needs the dtypes.
vars(dtypes).update(cast=_core.arrays.cast, saturate_cast=_core.arrays.saturate_cast)

_LAZY_MODULES = ("agents", "compat", "distribute", "estimator", "federated")

if _TYPE_CHECKING:
    from tideflow import agents as agents
    from tideflow import compat as compat
    from tideflow import distribute as distribute
    from tideflow import estimator as estimator
    from tideflow import federated as federated
    from tideflow.compat.v1._graph import Graph as Graph
    from tideflow.compat.v1._graph import Operation as Operation
    from tideflow.compat.v1._graph import control_dependencies as control_dependencies
    from tideflow.compat.v1._graph import gradients as gradients
    from tideflow.compat.v1._graph import group as group
    from tideflow.compat.v1._graph import no_op as no_op
    from tideflow.compat.v1._graph_def import import_graph_def as import_graph_def
else:

    def __getattr__(name: str) -> object:
        """What most programs do without is loaded when it is first used."""
        if name in _LAZY_MODULES:
            return _import_module(f"tideflow.{name}")
        if name in ("Graph", "Operation", "control_dependencies", "gradients", "group", "no_op"):
            return getattr(_import_module("tideflow.compat.v1._graph"), name)
        if name in ("graph_util", "import_graph_def"):
            return getattr(_import_module("tideflow.compat.v1"), name)
        raise AttributeError(name=name)


_explain_absent_names()
