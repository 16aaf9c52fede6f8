"""Losses that are weighted, reduced, and kept in the collection of losses.

After its own arguments each takes `scope`, `loss_collection` and `reduction`. `weights` is a scalar
or has the rank of the losses.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tideflow._absent import explain_absent_names
from tideflow._core import Tensor, v1
from tideflow.compat.v1._graph import GraphKeys, add_to_collection, get_collection
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import TensorLike


class Reduction:
    """What the weighted sum is divided by."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def _options(
    weights: TensorLike,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> v1.LossOptions:
    if reduction not in v1.Reduction.__members__:
        raise InvalidArgumentError(f"{reduction!r} is not one of losses.Reduction.")
    return v1.loss_options(weights, scope, loss_collection, v1.Reduction[reduction])


def compute_weighted_loss(
    losses: TensorLike, weights: TensorLike = 1.0, *args: Any, **kwargs: Any
) -> Tensor:
    return v1.compute_weighted_loss(losses, _options(weights, *args, **kwargs))


def _of_predictions(loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def weighted(
        labels: TensorLike, predictions: TensorLike, weights: Any = 1.0, *args: Any, **kwargs: Any
    ) -> Tensor:
        return loss(labels, predictions, _options(weights, *args, **kwargs))

    return weighted


absolute_difference = _of_predictions(v1.absolute_difference)
mean_squared_error = _of_predictions(v1.mean_squared_error)


def huber_loss(
    labels: Any, predictions: Any, weights: Any = 1.0, delta: float = 1.0, *args: Any, **kwargs: Any
) -> Tensor:
    return v1.huber_loss(labels, predictions, delta, _options(weights, *args, **kwargs))


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    return v1.log_loss(labels, predictions, epsilon, _options(weights, *args, **kwargs))


def hinge_loss(labels: Any, logits: Any, weights: Any = 1.0, *args: Any, **kwargs: Any) -> Tensor:
    return v1.hinge_loss(labels, logits, _options(weights, *args, **kwargs))


def cosine_distance(
    labels: Any, predictions: Any, axis: int, weights: Any = 1.0, *args: Any, **kwargs: Any
) -> Tensor:
    return v1.cosine_distance(labels, predictions, axis, _options(weights, *args, **kwargs))


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    options = _options(weights, *args, **kwargs)
    return v1.sigmoid_cross_entropy(multi_class_labels, logits, label_smoothing, options)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    options = _options(weights, *args, **kwargs)
    return v1.softmax_cross_entropy(onehot_labels, logits, label_smoothing, options)


def sparse_softmax_cross_entropy(
    labels: Any, logits: Any, weights: Any = 1.0, *args: Any, **kwargs: Any
) -> Tensor:
    return v1.sparse_softmax_cross_entropy(labels, logits, _options(weights, *args, **kwargs))


def add_loss(loss: Tensor, loss_collection: str = GraphKeys.LOSSES) -> None:
    add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None) -> Tensor:
    """Their sum, or 0."""
    return v1.get_regularization_loss(scope or "")


def get_total_loss(add_regularization_losses: bool = True, *, scope: str | None = None) -> Tensor:
    return v1.get_total_loss(add_regularization_losses, scope or "")


explain_absent_names(__name__)
