// Ops on the first axis of a tensor, for loops and arrays.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tideflow/runtime/dims.h"

namespace tideflow {

/// `x` with its first axis cut to `rows`, or followed by zeros. It grows in place if it can.
Tensor resize_rows(const Tensor& x, const Dim& rows);

/// The sizes of one row of `x`, and of `rows` such rows stacked.
Dims row_dims(const Tensor& x);
Dims stacked_dims(const Dim& rows, Dims row);

/// [a, b, ...] as [a * b, ...].
Tensor join_leading_axes(const Tensor& x);

/// The positions `first + i * stride`, for i below `count`.
struct Positions {
  Dim first;
  Dim count = 1;
  std::int64_t stride = 1;
};

/// (first) {count, stride, size, action}
inline constexpr std::string_view kCheckRangeName = "check_range";

/// The first of the positions as an int64 scalar, or 0 if there are none. Throws IndexError if one
/// lies outside [0, size), saying that it cannot do `action` there.
Tensor check_range(const Positions& positions, const Dim& size, const std::string& action);

/// Throws ValueError unless the bool scalar is true, even if nothing else uses it.
void check_true(const Tensor& condition, const std::string& message);

}  // namespace tideflow
