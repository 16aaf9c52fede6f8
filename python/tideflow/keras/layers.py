"""The stock layers, and the base class for your own."""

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
from tideflow.keras._general_layers import *
from tideflow.keras._inputs import Input as Input
from tideflow.keras._inputs import InputLayer as InputLayer
from tideflow.keras._inputs import InputSpec as InputSpec
from tideflow.keras._serialization import deserializer as _deserializer
from tideflow.keras._serialization import serialize_keras_object as _serialize

serialize = _serialize
deserialize = _deserializer("layers")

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
