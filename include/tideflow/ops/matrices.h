// Diagonals and bands of the matrices in a tensor's last two axes. These ops take every dtype,
// unless they say otherwise, and throw ShapeError for a tensor with too few axes.
#pragma once

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Maps [..., m, n] to [..., n, m].
Tensor matrix_transpose(const Tensor& x);

/// Maps [..., n] to [..., n, n], with zeros off the diagonal.
Tensor diag(const Tensor& diagonal);
/// The main diagonal: [..., m, n] gives [..., min(m, n)].
Tensor diag_part(const Tensor& x);
/// The sum of the main diagonal, of numbers: [..., m, n] gives [...].
Tensor trace(const Tensor& x);

/// `x` with zeros outside the main diagonal, the `num_lower` diagonals below it and the `num_upper`
/// above it. A negative count keeps them all, so `band_part(x, -1, 0)` is the lower triangle.
Tensor band_part(const Tensor& x, const Dim& num_lower, const Dim& num_upper);

/// `x` with zeros above diagonal `k`, or below it. The main diagonal is 0, and higher ones are
/// positive.
Tensor tril(const Tensor& x, const Dim& k = 0);
Tensor triu(const Tensor& x, const Dim& k = 0);

}  // namespace tideflow
