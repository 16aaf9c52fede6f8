"""`tf.nn` with TensorFlow 1's arguments, and its recurrent cells and loops."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tideflow as _tf
from tideflow._core import Tensor as _Tensor
from tideflow.compat.v1 import _building
from tideflow.compat.v1.nn import _rnn
from tideflow.compat.v1.nn import rnn_cell as rnn_cell
from tideflow.compat.v1.nn._rnn import bidirectional_dynamic_rnn as bidirectional_dynamic_rnn
from tideflow.compat.v1.nn._rnn import dynamic_rnn as dynamic_rnn
from tideflow.compat.v1.nn._rnn import raw_rnn as raw_rnn
from tideflow.compat.v1.nn._rnn import rnn_decoder as rnn_decoder
from tideflow.compat.v1.nn._rnn import static_bidirectional_rnn as static_bidirectional_rnn
from tideflow.compat.v1.nn._rnn import static_rnn as static_rnn

if TYPE_CHECKING:
    from tideflow.types import TensorLike

    def __getattr__(name: str) -> Any: ...


_op, _renaming = _building.graph_op, _building.with_old_keywords


@_op
def dropout(
    x: TensorLike,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> _Tensor:
    """Its second argument is the probability of keeping a value. `rate` is that of dropping one."""
    if (keep_prob is None) == (rate is None):
        raise _tf.errors.InvalidArgumentError("dropout: give one of `keep_prob` and `rate`.")
    return _tf.nn.dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed, name)


@_op
def conv2d(
    input: TensorLike,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: Any = None,
) -> _Tensor:
    """As `tf.nn.conv2d`. `use_cudnn_on_gpu` is a hint with no effect."""
    kernel = filter if filters is None else filters
    return _tf.nn.conv2d(input, kernel, strides, padding, data_format, dilations, name)


@_op
def embedding_lookup(
    params: Any,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: float | None = None,
) -> _Tensor:
    """As `tf.nn.embedding_lookup`. There is one partition, and indices are always validated."""
    return _tf.nn.embedding_lookup(params, ids, max_norm, name)


conv1d = _renaming(_tf.nn.conv1d, value="input")
conv2d_transpose = _renaming(_tf.nn.conv2d_transpose, value="input", filter="filters")
max_pool = _renaming(_tf.nn.max_pool2d, value="input")
avg_pool = _renaming(_tf.nn.avg_pool2d, value="input")
softmax_cross_entropy_with_logits_v2 = _op(_tf.nn.softmax_cross_entropy_with_logits)


@_op
def softmax_cross_entropy_with_logits(
    *, labels: TensorLike, logits: TensorLike, axis: int = -1, name: str | None = None
) -> _Tensor:
    """No gradient flows into the labels."""
    fixed = _tf.stop_gradient(labels) if _tf.is_tensor(labels) else labels
    if _tf.is_tensor(logits):
        fixed = _tf.cast(fixed, _tf.convert_to_tensor(logits).dtype)
    return _tf.nn.softmax_cross_entropy_with_logits(fixed, logits, axis, name)


@_op
def in_top_k(predictions: TensorLike, targets: TensorLike, k: Any, name: Any = None) -> _Tensor:
    """It takes the predictions first."""
    return _tf.nn.in_top_k(targets, predictions, k, name)


@_op
def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: Any = None) -> _Tensor:
    return _tf.nn.bias_add(_tf.matmul(x, weights), biases, name=name)


@_op
def relu_layer(x: TensorLike, weights: TensorLike, biases: TensorLike, name: Any = None) -> _Tensor:
    return _tf.nn.relu(xw_plus_b(x, weights, biases), name)


seq2seq = _building.module_of(
    "nn.seq2seq",
    "Decoding and scoring lists with an item for each step.",
    rnn_decoder=rnn_decoder,
    sequence_loss=_rnn.sequence_loss,
    sequence_loss_by_example=_rnn.sequence_loss_by_example,
)
rnn, bidirectional_rnn = static_rnn, static_bidirectional_rnn

_building.mirror(__name__, _tf.nn)
