// How losses and metrics line up labels, predictions and weights.
#pragma once

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {

/// Drops the last axis of `x`, if that has size 1 and is one too many.
inline Tensor squeezed_to_rank(const Tensor& x, int rank) {
  const bool can = x.rank() == rank + 1 && (x.shape()[-1] == 1 || x.shape()[-1] == kUnknown);
  return can ? squeeze(x, {-1}) : x;
}

/// `labels`, checked when the graph runs if that cannot be done now.
inline Tensor with_shape_of(const Tensor& labels, const Tensor& predictions) {
  if (labels.shape().is_compatible_with(predictions.shape())) {
    return ensure_shape(labels, dims(predictions));
  }
  throw ShapeError(fmt::format("the labels are {}, but the predictions are {}.", labels.spec(),
                               predictions.spec()));
}

/// In the shape and the dtype of `values`.
inline Tensor weights_for(const Tensor& weights, const Tensor& values) {
  Tensor fitted = squeezed_to_rank(weights, values.rank());
  if (fitted.rank() > 0 && fitted.rank() == values.rank() - 1) fitted = expand_dims(fitted, -1);
  if (fitted.rank() != 0 && fitted.rank() != values.rank()) {
    throw ShapeError(
        fmt::format("weights of {} cannot be spread over {}.", weights.spec(), values.spec()));
  }
  return broadcast_to(cast(fitted, values.dtype()), dims(values));
}

}  // namespace tideflow::v1
