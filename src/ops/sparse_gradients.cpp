// Gradients that are zero outside a few rows.
#include "ops/definition.h"
#include "ops/gather_scatter.h"
#include "ops/gradient_ops.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Tensor add_rows(const Tensor& table, const Tensor& indices, const Tensor& values) {
  return scatter_at(table, indices, values, {.drop_negative = table.shape()[0] <= 0}, Combine::add);
}

}  // namespace

Tensor sparse_from_rows(const Tensor& indices, const Tensor& values, const Dims& shape) {
  const Tensor sums = indices.shape()[0] == 1
                          ? values
                          : add_rows(zeros_like(values), first_occurrences(indices), values);
  // The dense value does not use the sums, so a graph that needs only one form drops the other.
  return make_sparse({indices, sums}, {static_shape(shape), values.dtype()},
                     [=] { return add_rows(zeros(shape, values.dtype()), indices, values); });
}

Tensor add_gradients(const Tensor& a, const Tensor& b) {
  const std::optional<SparseRows> left = a.sparse_rows();
  const std::optional<SparseRows> right = b.sparse_rows();
  if (left && right) {
    return sparse_from_rows(concat({cast(left->indices, int64), cast(right->indices, int64)}, 0),
                            concat({left->values, right->values}, 0), dims(a));
  }
  if (left) return add_rows(b, left->indices, left->values);
  if (right) return add_rows(a, right->indices, right->values);
  return add(a, b);
}

}  // namespace tideflow
