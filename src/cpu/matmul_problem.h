// What a batched matrix product is to compute, and how its workers share that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cpu/blocks.h"
#include "cpu/kernels.h"

namespace tideflow::cpu {

/// Where the matrices of one operand lie.
struct MatrixBatch {
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  /// For each batch axis of the result, innermost first. It is 0 where the operand is broadcast.
  Ints batch_strides;
};

/// `batch` products of [m, k] and [k, n].
struct MatmulProblem {
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  /// Innermost first.
  Ints batch_sizes;
  MatrixBatch a;
  MatrixBatch b;

  std::int64_t offset(const MatrixBatch& operand, std::int64_t index) const {
    if (batch_sizes.size() == 1) return index * operand.batch_strides[0];
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < batch_sizes.size(); ++axis) {
      offset += index % batch_sizes[axis] * operand.batch_strides[axis];
      index /= batch_sizes[axis];
    }
    return offset;
  }
};

MatmulProblem problem_of(const KernelSpec& spec);

/// Into how many parts the workers cut each axis of a problem.
struct MatmulSplit {
  int batch = 1;
  int rows = 1;
  int columns = 1;
  int depth = 1;

  int workers() const { return batch * rows * columns * depth; }
};

// A cache line of float32, which is also whole vectors.
inline constexpr std::int64_t kColumnGranule = 16;

inline std::int64_t largest_share(std::int64_t count, int parts, std::int64_t granule = 1) {
  return std::min(count, round_up(divide_up(count, parts), granule));
}

MatmulSplit choose_split(const MatmulProblem& problem);

}  // namespace tideflow::cpu
