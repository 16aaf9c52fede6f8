// What the singular values of the float matrices in a tensor's last two axes tell.
#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow::linalg {

/// `matrix = vectors @ diag(values) @ vectors^T`
struct Eigensystem {
  /// [..., n], from the smallest up.
  Tensor values;
  /// [..., n, n], in the columns. Each has length 1, and either sign.
  Tensor vectors;
};
/// Of symmetric matrices, of which only the lower triangle is read.
Eigensystem eigh(const Tensor& matrix);
Tensor eigvalsh(const Tensor& matrix);

/// How many singular values exceed `tolerance`, as int32. It defaults to the largest of them, times
/// the longer side, times the dtype's epsilon.
Tensor matrix_rank(const Tensor& matrix, const Tensor& tolerance = {});

}  // namespace tideflow::linalg
