// Ordering numbers. Equal elements keep their order, and NaN counts as larger than infinity.
#pragma once

#include <cstdint>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct TopK {
  Tensor values;
  Tensor indices;
};

/// The `k` largest elements along the last axis, largest first, and their positions as int32 or
/// int64: [..., n] gives two of [..., k]. Throws ShapeError unless 0 <= k <= n.
TopK top_k(const Tensor& x, const Dim& k = 1, DType index_type = int32);

enum class Direction : std::uint8_t { ascending, descending };

/// `x` with each line along `axis` in order. Gradients flow back to where each element came from.
Tensor sort(const Tensor& x, std::int64_t axis = -1, Direction direction = Direction::ascending);
/// The int32 positions along `axis` from which `sort` takes its elements.
Tensor argsort(const Tensor& x, std::int64_t axis = -1, Direction direction = Direction::ascending);

/// For class numbers [...] and float scores [..., classes], whether fewer than `k` classes score
/// higher than the target; so all that tie at the boundary count. False where a score is NaN or
/// infinite. A target outside [0, classes) throws IndexError.
Tensor in_top_k(const Tensor& targets, const Tensor& predictions, const Dim& k);

/// A bool scalar: whether no element is below the one before it, in row-major order, or whether
/// each is above it. A NaN beside another element makes both false.
Tensor is_non_decreasing(const Tensor& x);
Tensor is_strictly_increasing(const Tensor& x);

}  // namespace tideflow
