// Gram-Schmidt on Gaussian rows gives what a QR factorisation with a positive diagonal would: a
// uniformly random orthonormal set. In float64 it is accurate enough, and needs no library.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "nn/class_table.h"
#include "runtime/apply.h"
#include "tideflow/nn/initializers.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow::initializers {
namespace {

/// Rows go in blocks of this many, so that nearly all the work is in matrix products.
constexpr std::int64_t kBlockRows = 32;

Tensor orthonormal_block(const Tensor& block) {
  const std::int64_t length = block.shape()[1];
  std::vector<double> values = block.to_vector<double>();
  const double* const end = values.data() + values.size();
  for (double* row = values.data(); row != end; row += length) {
    for (const double* earlier = values.data(); earlier != row; earlier += length) {
      const double overlap = std::inner_product(row, row + length, earlier, 0.0);
      for (std::int64_t i = 0; i < length; ++i) row[i] -= overlap * earlier[i];
    }
    const double norm = std::sqrt(std::inner_product(row, row + length, row, 0.0));
    for (std::int64_t i = 0; i < length; ++i) row[i] /= norm;
  }
  return tideflow::constant(values, block.shape());
}

Tensor orthonormal_rows(const Tensor& matrix) {
  Tensor done = orthonormal_block(matrix[Slice{0, kBlockRows}]);
  for (std::int64_t first = kBlockRows; first < matrix.shape()[0]; first += kBlockRows) {
    Tensor block = matrix[Slice{first, first + kBlockRows}];
    // Once the earlier rows span most of the space, so little of a block is left that rounding
    // matters, and a second pass removes it.
    const int passes = 2 * first > matrix.shape()[1] ? 2 : 1;
    for (int pass = 0; pass < passes; ++pass) {
      block = block - matmul(matmul(block, done, {.transpose_b = true}), done);
    }
    done = concat({done, orthonormal_block(block)}, 0);
  }
  return done;
}

}  // namespace

Initializer orthogonal(double gain, Seed seed) {
  const auto draw = [=](const TensorSpec& spec) {
    if (spec.shape.rank() < 2) {
      fail<ShapeError>("orthogonal", "it needs two or more axes, but was asked for {}.", spec);
    }
    if (!is_floating(spec.dtype)) {
      fail<DTypeError>("orthogonal", "it makes floats, but was asked for {}.", spec);
    }
    if (spec.shape.size() <= 0) return tideflow::zeros(spec.shape, spec.dtype);
    const EagerScope eager;
    const std::int64_t columns = spec.shape[-1];
    const std::int64_t rows = spec.shape.size() / columns;
    const Tensor wide = orthonormal_rows(
        random_normal(0, 1, seed)({{std::min(rows, columns), std::max(rows, columns)}, float64}));
    return cast(reshape(rows < columns ? wide : transpose(wide), spec.shape) * gain, spec.dtype);
  };
  return {draw, described("Orthogonal", {{"gain", gain}, {"seed", seed}})};
}

}  // namespace tideflow::initializers
