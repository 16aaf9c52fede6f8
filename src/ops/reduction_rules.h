// What the ops that reduce along axes share. Each op keeps the reduced axes, with size 1, and its
// public function drops them afterwards. `axes` is always a result of `Axes::resolve`.
#pragma once

#include "ops/definition.h"

namespace tideflow {

/// `spec` with size 1 along `axes`.
TensorSpec reduced_spec(const TensorSpec& spec, const Ints& axes);

/// `reduced` without `axes`, unless `keepdims`.
Tensor drop_axes(const Tensor& reduced, const Ints& axes, bool keepdims);

/// sqrt(sum(x^2)), with no overflow or underflow on the way and a zero gradient at zero.
Tensor euclidean_norm(const Tensor& x, const Ints& axes);

/// Checks integer `labels` [...] against float `scores` [..., classes], and gives the best that is
/// known of the shape [...].
Shape labelled_shape(const TensorSpec& labels, const TensorSpec& scores);

/// Throws ShapeError unless they have one shape: [N] never broadcasts against [N, 1].
void require_label_for_each_logit(const TensorSpec& labels, const TensorSpec& logits);

/// Throws unless `dtype` is int32 or int64, and can number `length` positions.
void require_position_dtype(DType dtype, std::int64_t length);

}  // namespace tideflow
