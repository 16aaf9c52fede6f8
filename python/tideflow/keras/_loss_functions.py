"""The losses as functions, which give a value for each example. They serve as metrics too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor, losses

if TYPE_CHECKING:
    from tideflow.types import TensorLike


def mean_squared_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`MeanSquaredError` for each example."""
    return losses.MeanSquaredError().call(y_true, y_pred)


def mean_absolute_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`MeanAbsoluteError` for each example."""
    return losses.MeanAbsoluteError().call(y_true, y_pred)


def mean_absolute_percentage_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`MeanAbsolutePercentageError` for each example."""
    return losses.MeanAbsolutePercentageError().call(y_true, y_pred)


def mean_squared_logarithmic_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`MeanSquaredLogarithmicError` for each example."""
    return losses.MeanSquaredLogarithmicError().call(y_true, y_pred)


def huber(y_true: TensorLike, y_pred: TensorLike, delta: float = 1.0) -> Tensor:
    """`Huber` for each example."""
    return losses.Huber(delta).call(y_true, y_pred)


def log_cosh(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`LogCosh` for each example."""
    return losses.LogCosh().call(y_true, y_pred)


def cosine_similarity(y_true: TensorLike, y_pred: TensorLike, axis: int = -1) -> Tensor:
    """`CosineSimilarity` for each example."""
    return losses.CosineSimilarity(axis).call(y_true, y_pred)


def poisson(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`Poisson` for each example."""
    return losses.Poisson().call(y_true, y_pred)


def kl_divergence(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`KLDivergence` for each example."""
    return losses.KLDivergence().call(y_true, y_pred)


def hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`Hinge` for each example."""
    return losses.Hinge().call(y_true, y_pred)


def squared_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`SquaredHinge` for each example."""
    return losses.SquaredHinge().call(y_true, y_pred)


def categorical_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`CategoricalHinge` for each example."""
    return losses.CategoricalHinge().call(y_true, y_pred)


def binary_crossentropy(
    y_true: TensorLike,
    y_pred: TensorLike,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """`BinaryCrossentropy` for each example."""
    loss = losses.BinaryCrossentropy(from_logits, label_smoothing, axis)
    return loss.call(y_true, y_pred)


def categorical_crossentropy(
    y_true: TensorLike,
    y_pred: TensorLike,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """`CategoricalCrossentropy` for each example."""
    loss = losses.CategoricalCrossentropy(from_logits, label_smoothing, axis)
    return loss.call(y_true, y_pred)


def sparse_categorical_crossentropy(
    y_true: TensorLike,
    y_pred: TensorLike,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
    label_smoothing: float = 0.0,
) -> Tensor:
    """`SparseCategoricalCrossentropy` for each example."""
    loss = losses.SparseCategoricalCrossentropy(
        from_logits, ignore_class, "none", axis, label_smoothing
    )
    return loss.call(y_true, y_pred)


def binary_focal_crossentropy(
    y_true: TensorLike,
    y_pred: TensorLike,
    apply_class_balancing: bool = False,
    alpha: float = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """`BinaryFocalCrossentropy` for each example."""
    loss = losses.BinaryFocalCrossentropy(
        apply_class_balancing, alpha, gamma, from_logits, label_smoothing, axis
    )
    return loss.call(y_true, y_pred)


def categorical_focal_crossentropy(
    y_true: TensorLike,
    y_pred: TensorLike,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """`CategoricalFocalCrossentropy` for each example."""
    loss = losses.CategoricalFocalCrossentropy(alpha, gamma, from_logits, label_smoothing, axis)
    return loss.call(y_true, y_pred)


def sparse_categorical_focal_crossentropy(
    y_true: TensorLike,
    y_pred: TensorLike,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
) -> Tensor:
    """`SparseCategoricalFocalCrossentropy` for each example."""
    loss = losses.SparseCategoricalFocalCrossentropy(alpha, gamma, from_logits, ignore_class, axis)
    return loss.call(y_true, y_pred)


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
msle = MSLE = mean_squared_logarithmic_error
kld = KLD = kullback_leibler_divergence = kl_divergence
logcosh = log_cosh
