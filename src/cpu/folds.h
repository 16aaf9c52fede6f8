// The inner loops of reductions. Each combines one small block; `reduction.cpp` builds any
// reduction out of such blocks by folding their results again.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tideflow/core/dtype.h"

namespace tideflow::cpu {

enum class FoldKind : std::uint8_t { sum, product, maximum, minimum, euclidean_norm };

/// Folding no elements gives the identity.
struct Fold {
  std::size_t element_size;
  /// out[r] = the fold of x[r * length + i] over i.
  void (*rows)(const void* x, std::int64_t rows, std::int64_t length, void* out);
  /// out[c] = the fold of x[r * stride + c] over r, for c below `width`.
  void (*columns)(const void* x, std::int64_t rows, std::int64_t width, std::int64_t stride,
                  void* out);
};

Fold fold_for(FoldKind kind, DType dtype);

}  // namespace tideflow::cpu
