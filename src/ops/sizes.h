// Helpers for ops that compute with sizes and positions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

inline bool is_known_as(const Dim& size, std::int64_t value) {
  return size.is_known() && size.value() == value;
}

/// What is known of these sizes while tracing.
Shape static_shape(const Dims& sizes);

/// Whether an op that only gives `x` this shape can return `x` itself. It never can for a literal,
/// whose dtype is still open.
bool already_has_shape(const Tensor& x, const Dims& shape);

/// `a < b ? then : otherwise`, and the same for `a == b`.
Dim if_less(const Dim& a, const Dim& b, const Dim& then, const Dim& otherwise);
Dim if_equal(const Dim& a, const Dim& b, const Dim& then, const Dim& otherwise);

/// `count` copies of `size`.
inline Dims repeated_dim(std::size_t count, const Dim& size) {
  return std::vector<Dim>(count, size);
}

/// The vector 0, 1, ..., count - 1.
Tensor positions(const Dim& count, DType dtype = int64);

/// `vector`, which is `parts` joined. If it could be a symbolic shape it remembers their elements.
Tensor remembering_elements(const Tensor& vector, const Tensors& parts);

}  // namespace tideflow
