"""The stock layers, and the base class for your own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tideflow._core import Layer as Layer
from tideflow._core.layers import *
from tideflow._core.layers import (
    AveragePooling1D,
    AveragePooling2D,
    Conv1D,
    Conv1DTranspose,
    Conv2D,
    Conv2DTranspose,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    MaxPooling1D,
    MaxPooling2D,
    SeparableConv1D,
    SeparableConv2D,
)
from tideflow._core.recurrent import GRU as GRU
from tideflow._core.recurrent import LSTM as LSTM
from tideflow._core.recurrent import MDLSTM as MDLSTM
from tideflow._core.recurrent import RNN as RNN
from tideflow._core.recurrent import Bidirectional as Bidirectional
from tideflow._core.recurrent import Conv1DCell as Conv1DCell
from tideflow._core.recurrent import DropoutWrapper as DropoutWrapper
from tideflow._core.recurrent import GRUCell as GRUCell
from tideflow._core.recurrent import LSTMCell as LSTMCell
from tideflow._core.recurrent import SimpleRNN as SimpleRNN
from tideflow._core.recurrent import SimpleRNNCell as SimpleRNNCell
from tideflow._core.recurrent import StackedRNNCells as StackedRNNCells
from tideflow._shapes import TensorShape, TensorSpec
from tideflow.errors import InvalidArgumentError
from tideflow.keras._general_layers import *

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, ShapeLike

AvgPool1D = AveragePooling1D
AvgPool2D = AveragePooling2D
Convolution1D = Conv1D
Convolution1DTranspose = Conv1DTranspose
Convolution2D = Conv2D
Convolution2DTranspose = Conv2DTranspose
GlobalAvgPool1D = GlobalAveragePooling1D
GlobalAvgPool2D = GlobalAveragePooling2D
GlobalMaxPool1D = GlobalMaxPooling1D
GlobalMaxPool2D = GlobalMaxPooling2D
MaxPool1D = MaxPooling1D
MaxPool2D = MaxPooling2D
SeparableConvolution1D = SeparableConv1D
SeparableConvolution2D = SeparableConv2D


def Input(
    shape: ShapeLike,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
) -> TensorSpec:
    """Describes one example. As the first entry of a `Sequential`, it builds the layers at once."""
    return TensorSpec([batch_size, *TensorShape(shape)], dtype or "float32", name)


def InputLayer(
    shape: ShapeLike | None = None,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    input_shape: ShapeLike | None = None,
    name: str | None = None,
) -> TensorSpec:
    """Another spelling of `Input`, where `input_shape` is the older name of `shape`."""
    given = [sizes for sizes in (shape, input_shape) if sizes is not None]
    if len(given) != 1:
        raise InvalidArgumentError("InputLayer takes either `shape` or `input_shape`.")
    return Input(given[0], batch_size, dtype, name=name)
