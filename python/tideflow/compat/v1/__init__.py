"""Graphs and sessions, as in TensorFlow 1: `import tideflow.compat.v1 as tf`.

Its functions add to the default graph, whether or not `disable_eager_execution` was called. Eager
code goes on working beside it.
"""

import sys as _sys
from typing import TYPE_CHECKING, Any

import tideflow as _tf
from tideflow import _core
from tideflow.compat.v1 import _graph, _spellings
from tideflow.compat.v1 import data as data
from tideflow.compat.v1 import initializers as initializers
from tideflow.compat.v1 import layers as layers
from tideflow.compat.v1 import logging as logging
from tideflow.compat.v1 import losses as losses
from tideflow.compat.v1 import metrics as metrics
from tideflow.compat.v1 import nn as nn
from tideflow.compat.v1 import summary as summary
from tideflow.compat.v1 import train as train
from tideflow.compat.v1._graph import Graph as Graph
from tideflow.compat.v1._graph import GraphKeys as GraphKeys
from tideflow.compat.v1._graph import Operation as Operation
from tideflow.compat.v1._graph import add_to_collection as add_to_collection
from tideflow.compat.v1._graph import add_to_collections as add_to_collections
from tideflow.compat.v1._graph import control_dependencies as control_dependencies
from tideflow.compat.v1._graph import get_collection as get_collection
from tideflow.compat.v1._graph import get_collection_ref as get_collection_ref
from tideflow.compat.v1._graph import get_default_graph as get_default_graph
from tideflow.compat.v1._graph import gradients as gradients
from tideflow.compat.v1._graph import group as group
from tideflow.compat.v1._graph import name_scope as name_scope
from tideflow.compat.v1._graph import no_op as no_op
from tideflow.compat.v1._graph import placeholder as placeholder
from tideflow.compat.v1._graph import placeholder_with_default as placeholder_with_default
from tideflow.compat.v1._graph_def import GraphDef as GraphDef
from tideflow.compat.v1._graph_def import NodeDef as NodeDef
from tideflow.compat.v1._graph_def import import_graph_def as import_graph_def
from tideflow.compat.v1._old_ops import Print as Print
from tideflow.compat.v1._old_ops import argmax as argmax
from tideflow.compat.v1._old_ops import argmin as argmin
from tideflow.compat.v1._old_ops import boolean_mask as boolean_mask
from tideflow.compat.v1._old_ops import concat as concat
from tideflow.compat.v1._old_ops import cond as cond
from tideflow.compat.v1._old_ops import convert_to_tensor as convert_to_tensor
from tideflow.compat.v1._old_ops import div as div
from tideflow.compat.v1._old_ops import gather as gather
from tideflow.compat.v1._old_ops import multinomial as multinomial
from tideflow.compat.v1._old_ops import ones_like as ones_like
from tideflow.compat.v1._old_ops import pad as pad
from tideflow.compat.v1._old_ops import py_func as py_func
from tideflow.compat.v1._old_ops import set_random_seed as set_random_seed
from tideflow.compat.v1._old_ops import shape as shape
from tideflow.compat.v1._old_ops import size as size
from tideflow.compat.v1._old_ops import split as split
from tideflow.compat.v1._old_ops import to_double as to_double
from tideflow.compat.v1._old_ops import to_float as to_float
from tideflow.compat.v1._old_ops import to_int32 as to_int32
from tideflow.compat.v1._old_ops import to_int64 as to_int64
from tideflow.compat.v1._old_ops import where as where
from tideflow.compat.v1._old_ops import while_loop as while_loop
from tideflow.compat.v1._old_ops import zeros_like as zeros_like
from tideflow.compat.v1._scopes import AUTO_REUSE as AUTO_REUSE
from tideflow.compat.v1._scopes import VariableScope as VariableScope
from tideflow.compat.v1._scopes import get_local_variable as get_local_variable
from tideflow.compat.v1._scopes import get_variable as get_variable
from tideflow.compat.v1._scopes import get_variable_scope as get_variable_scope
from tideflow.compat.v1._scopes import make_template as make_template
from tideflow.compat.v1._scopes import variable_scope as variable_scope
from tideflow.compat.v1._session import ConfigProto as ConfigProto
from tideflow.compat.v1._session import GPUOptions as GPUOptions
from tideflow.compat.v1._session import InteractiveSession as InteractiveSession
from tideflow.compat.v1._session import Session as Session
from tideflow.compat.v1._session import get_default_session as get_default_session
from tideflow.compat.v1._shapes import Dimension as Dimension
from tideflow.compat.v1._shapes import dimension_value as dimension_value
from tideflow.compat.v1._shapes import disable_v2_behavior as disable_v2_behavior
from tideflow.compat.v1._shapes import enable_v2_behavior as enable_v2_behavior
from tideflow.compat.v1._summary_proto import Event as Event
from tideflow.compat.v1._summary_proto import HistogramProto as HistogramProto
from tideflow.compat.v1._summary_proto import Summary as Summary
from tideflow.compat.v1._variables import Variable as Variable
from tideflow.compat.v1._variables import assign as assign
from tideflow.compat.v1._variables import assign_add as assign_add
from tideflow.compat.v1._variables import assign_sub as assign_sub
from tideflow.compat.v1._variables import global_variables as global_variables
from tideflow.compat.v1._variables import (
    global_variables_initializer as global_variables_initializer,
)
from tideflow.compat.v1._variables import is_variable_initialized as is_variable_initialized
from tideflow.compat.v1._variables import local_variables as local_variables
from tideflow.compat.v1._variables import local_variables_initializer as local_variables_initializer
from tideflow.compat.v1._variables import moving_average_variables as moving_average_variables
from tideflow.compat.v1._variables import (
    report_uninitialized_variables as report_uninitialized_variables,
)
from tideflow.compat.v1._variables import scatter_add as scatter_add
from tideflow.compat.v1._variables import scatter_nd_add as scatter_nd_add
from tideflow.compat.v1._variables import scatter_nd_sub as scatter_nd_sub
from tideflow.compat.v1._variables import scatter_nd_update as scatter_nd_update
from tideflow.compat.v1._variables import scatter_sub as scatter_sub
from tideflow.compat.v1._variables import scatter_update as scatter_update
from tideflow.compat.v1._variables import tables_initializer as tables_initializer
from tideflow.compat.v1._variables import trainable_variables as trainable_variables
from tideflow.compat.v1._variables import variables_initializer as variables_initializer

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


reset_default_graph = _core.v1.reset_default_graph
disable_eager_execution = _core.v1.disable_eager_execution
enable_eager_execution = _core.v1.enable_eager_execution
executing_eagerly = _tf.executing_eagerly
tuple = _graph.tuple_
__version__ = VERSION = _tf.version.VERSION

zeros_initializer, ones_initializer = initializers.zeros, initializers.ones
constant_initializer = initializers.constant
random_uniform_initializer = initializers.random_uniform
random_normal_initializer = initializers.random_normal
truncated_normal_initializer = initializers.truncated_normal
variance_scaling_initializer = initializers.variance_scaling
uniform_unit_scaling_initializer = initializers.uniform_unit_scaling
glorot_uniform_initializer = initializers.glorot_uniform
glorot_normal_initializer = initializers.glorot_normal
orthogonal_initializer = initializers.orthogonal

_spellings.add_to(_sys.modules[__name__])
