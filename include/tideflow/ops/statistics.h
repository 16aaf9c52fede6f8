// How the elements of a tensor are distributed.
#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// `reduce_mean` and `reduce_variance` of floats.
Moments moments(const Tensor& x, const Axes& axes, bool keepdims = false);

struct BincountOptions {
  /// What each value adds to its bin in place of 1, in the shape of the values.
  Tensor weights{};
  /// Pads the result with zeros to this length.
  std::optional<Dim> minlength{};
  /// Cuts the result to this length, so that values from here on are not counted.
  std::optional<Dim> maxlength{};
  /// Of the counts. With weights, the result has their dtype.
  DType dtype = int32;
};

/// How often each of 0, 1, ... up to the largest is among the int32 or int64 `values`, which may
/// have any shape. Throws IndexError for a negative value, and ValueError for a negative length.
Tensor bincount(const Tensor& values, const BincountOptions& options = {});

struct UniqueWithCounts {
  /// These two are the results of `unique`.
  Tensor values;
  Tensor indices;
  /// How often each of `values` appears.
  Tensor counts;
};

/// Of a vector. `index_dtype`, which the counts have too, is int32 or int64.
UniqueWithCounts unique_with_counts(const Tensor& x, DType index_dtype = int32);

/// Whether a value goes before or after those that equal it.
enum class Side : std::uint8_t { left, right };

/// Where each of the numbers `values` [..., m] would be inserted to keep its row of
/// `sorted_sequence` [..., n] in ascending order, as int32 or int64 [..., m]. NaN comes last, as in
/// `sort`. Throws ShapeError if the leading axes differ. That the rows are sorted is not checked.
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, Side side = Side::left,
                    DType out_type = int32);

}  // namespace tideflow
