// Ops that gradient rules need, but users do not.
#pragma once

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Sums `x` down to `shape`, which must broadcast to x's: the adjoint of `broadcast_to`.
Tensor sum_to(const Tensor& x, const Dims& shape);

/// The tensor of this shape that is zero but for `values[i]` added to row `indices[i]`, kept as
/// `SparseRows`. `indices` is a vector, and may repeat. If the first size is or may be 0,
/// an index may also be -1, for no row.
Tensor sparse_from_rows(const Tensor& indices, const Tensor& values, const Dims& shape);

/// `a + b` for two gradients of one tensor. The sum of two sparse ones stays sparse.
Tensor add_gradients(const Tensor& a, const Tensor& b);

}  // namespace tideflow
