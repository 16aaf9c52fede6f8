#include "tideflow/ops/matrices.h"

#include "ops/definition.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// Selects instead of multiplying by the mask, which would spread infinities and NaNs.
Tensor zeros_outside(const Tensor& mask, const Tensor& x) {
  return where(mask, x, zeros({}, x.dtype()));
}

/// For each element of a matrix, its column minus its row.
Tensor diagonal_numbers(const Tensor& x) {
  require_matrices(x.spec());
  return positions(dim(x, -1)) - expand_dims(positions(dim(x, -2)), 1);
}

Tensor main_diagonal(const Tensor& x) {
  require_matrices(x.spec());
  const Dim rows = dim(x, -2);
  const Dim columns = dim(x, -1);
  Dims flat = dims(x);
  flat.pop_back();
  flat.back() = rows * columns;
  const Tensor places = positions(min_dim(rows, columns)) * to_tensor(columns + 1, int64);
  return gather(reshape(x, flat), places, {.axis = -1});
}

}  // namespace

Tensor matrix_transpose(const Tensor& x) {
  return composed("matrix_transpose", [&] {
    require_matrices(x.spec());
    return move_axis(x, -1, -2);
  });
}

Tensor diag(const Tensor& diagonal) {
  return composed("diag", [&] {
    if (diagonal.rank() == 0) {
      throw ShapeError(
          fmt::format("needs a vector or a batch of them, but got {}.", diagonal.spec()));
    }
    const Tensor columns = positions(dim(diagonal, -1));
    return zeros_outside(expand_dims(columns, 1) == columns, expand_dims(diagonal, -2));
  });
}

Tensor diag_part(const Tensor& x) {
  return composed("diag_part", [&] { return main_diagonal(x); });
}

Tensor trace(const Tensor& x) {
  return composed("trace", [&] {
    require_numeric(x.spec());
    return reduce_sum(main_diagonal(x), -1);
  });
}

Tensor band_part(const Tensor& x, const Dim& num_lower, const Dim& num_upper) {
  return composed("band_part", [&] {
    require_matrices(x.spec());
    const Dim rows = dim(x, -2);
    const Dim columns = dim(x, -1);
    const Tensor lower = to_tensor(if_less(num_lower, 0, rows, num_lower), int64);
    const Tensor upper = to_tensor(if_less(num_upper, 0, columns, num_upper), int64);
    const Tensor above = diagonal_numbers(x);
    return zeros_outside((above >= -lower) & (above <= upper), x);
  });
}

Tensor tril(const Tensor& x, const Dim& k) {
  return composed("tril",
                  [&] { return zeros_outside(diagonal_numbers(x) <= to_tensor(k, int64), x); });
}

Tensor triu(const Tensor& x, const Dim& k) {
  return composed("triu",
                  [&] { return zeros_outside(diagonal_numbers(x) >= to_tensor(k, int64), x); });
}

}  // namespace tideflow
