// Tensors made from a few numbers. Each function throws ShapeError for a negative size, and
// AllocationError for a tensor that memory cannot hold.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The zero of bool is false, and that of string is empty.
Tensor zeros(const Dims& shape, DType dtype = float32);
/// Throws DTypeError for strings.
Tensor ones(const Dims& shape, DType dtype = float32);
/// Every element is the scalar `value`, whose dtype the result has.
Tensor fill(const Dims& shape, const Tensor& value);

/// With x's shape and, by default, its dtype.
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});

/// The vector `start`, `start + delta` and so on, up to but without `limit`. All three are scalars,
/// and the dtype defaults to the last of int32, int64, float32 and float64 that is among them.
/// Throws ValueError if `delta` is zero or leads away from `limit`. It has no gradient.
Tensor range(const Tensor& start, const Tensor& limit, const Tensor& delta = 1,
             std::optional<DType> dtype = {});
/// From 0 in steps of 1.
Tensor range(const Tensor& limit, std::optional<DType> dtype = {});
/// The positions along an axis: `range(dim(x, 0))`.
template <std::same_as<Dim> Size>
Tensor range(const Size& limit, DType dtype = int32) {
  return range(limit.tensor(), dtype);
}

/// `count` evenly spaced values from exactly `start` to exactly `stop`. These two broadcast against
/// each other, and the values run along a new `axis`. Integers give float64.
Tensor linspace(const Tensor& start, const Tensor& stop, const Dim& count, std::int64_t axis = 0);

struct EyeOptions {
  /// As many as there are rows by default.
  std::optional<Dim> num_columns{};
  Dims batch_shape{};
  DType dtype = float32;
};

/// Identity matrices, shaped [batch_shape..., num_rows, num_columns].
Tensor eye(const Dim& num_rows, const EyeOptions& options = {});

struct OneHotOptions {
  /// Scalars; one and zero by default.
  Tensor on_value{};
  Tensor off_value{};
  /// Where the new axis goes.
  std::int64_t axis = -1;
  /// By default that of the two values, or float32 if neither is given.
  std::optional<DType> dtype{};
};

/// Adds an axis of size `depth` that is on at each integer of `indices`. An index outside
/// [0, depth) is not an error: as in TensorFlow its row is all off, so -1 can mark padding.
Tensor one_hot(const Tensor& indices, const Dim& depth, const OneHotOptions& options = {});

/// Adds a last axis of size `max_length`, by default the greatest length, that is true at the
/// positions below each of `lengths`.
Tensor sequence_mask(const Tensor& lengths, const std::optional<Dim>& max_length = {},
                     DType dtype = boolean);

}  // namespace tideflow
