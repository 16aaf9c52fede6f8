"""Metrics that add up over runs. Each returns `(value, update_op)`.

Their sums are local variables, which start at zero and which `local_variables_initializer` resets.
After its own arguments each takes `weights`, `metrics_collections`, `updates_collections`, `name`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tideflow._absent import explain_absent_names
from tideflow._core import Tensor
from tideflow._core.v1 import metrics as _native
from tideflow.compat.v1._graph import add_to_collections
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import TensorLike

_Metric = tuple[Tensor, Tensor]


def _streaming(
    make: Callable[[_native.Options], _native.Streaming],
    weights: TensorLike | None = None,
    metrics_collections: Iterable[str] | None = None,
    updates_collections: Iterable[str] | None = None,
    name: str | None = None,
) -> _Metric:
    metric = make(_native.options(weights, name))
    add_to_collections(metrics_collections or (), metric.value)
    add_to_collections(updates_collections or (), metric.update_op)
    return metric.value, metric.update_op


def mean(values: TensorLike, *args: Any, **kwargs: Any) -> _Metric:
    return _streaming(lambda options: _native.mean(values, options), *args, **kwargs)


def _paired(native: Callable[..., _native.Streaming]) -> Callable[..., _Metric]:
    def metric(labels: TensorLike, predictions: TensorLike, *args: Any, **kwargs: Any) -> _Metric:
        return _streaming(lambda options: native(labels, predictions, options), *args, **kwargs)

    return metric


accuracy = _paired(_native.accuracy)
mean_absolute_error = _paired(_native.mean_absolute_error)
mean_squared_error = _paired(_native.mean_squared_error)
root_mean_squared_error = _paired(_native.root_mean_squared_error)
true_positives = _paired(_native.true_positives)
true_negatives = _paired(_native.true_negatives)
false_positives = _paired(_native.false_positives)
false_negatives = _paired(_native.false_negatives)
precision = _paired(_native.precision)
recall = _paired(_native.recall)


def auc(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    num_thresholds: int = 200,
    *,
    curve: str = "ROC",
    **kwargs: Any,
) -> _Metric:
    """The area under the curve "ROC" or "PR", by trapezoids."""
    if curve not in _native.Curve.__members__:
        raise InvalidArgumentError(f'auc: `curve` is "ROC" or "PR", not {curve!r}.')
    arguments = labels, predictions, num_thresholds, _native.Curve[curve]
    return _streaming(lambda options: _native.auc(*arguments, options), weights, **kwargs)


def mean_iou(
    labels: TensorLike, predictions: TensorLike, num_classes: int, *args: Any, **kwargs: Any
) -> _Metric:
    """Of class numbers. Its update gives the confusion matrix."""
    arguments = labels, predictions, num_classes
    return _streaming(lambda options: _native.mean_iou(*arguments, options), *args, **kwargs)


explain_absent_names(__name__)
