// Reductions over the rows of numeric `data` that share an int32 or int64 segment id.
#pragma once

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The shape of `segment_ids` starts that of `data`, and the result has one axis of `num_segments`
/// in its place. Rows with a negative id are dropped; an id that is too large throws IndexError.
/// An empty segment gives 0.
Tensor unsorted_segment_sum(const Tensor& data, const Tensor& segment_ids, const Dim& num_segments);
/// Integers give floats, as they do under `/`.
Tensor unsorted_segment_mean(const Tensor& data, const Tensor& segment_ids,
                             const Dim& num_segments);
/// An empty segment gives the dtype's lowest finite value. Ties share the gradient equally.
Tensor unsorted_segment_max(const Tensor& data, const Tensor& segment_ids, const Dim& num_segments);
/// An empty segment gives the dtype's highest finite value.
Tensor unsorted_segment_min(const Tensor& data, const Tensor& segment_ids, const Dim& num_segments);

/// `segment_ids` has an id for each row, and the result has a row for each id up to the last. An
/// empty segment gives 0. Throws ValueError if the ids decrease, and IndexError if one is negative.
Tensor segment_sum(const Tensor& data, const Tensor& segment_ids);
/// The mean of integers is rounded towards zero.
Tensor segment_mean(const Tensor& data, const Tensor& segment_ids);
Tensor segment_max(const Tensor& data, const Tensor& segment_ids);
Tensor segment_min(const Tensor& data, const Tensor& segment_ids);

}  // namespace tideflow
