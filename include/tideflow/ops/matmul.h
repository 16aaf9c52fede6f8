// Products of matrices, and contractions built on them. Operands are numbers of one dtype; anything
// else throws DTypeError. Integers wrap around, and a sum over nothing is zero.
#pragma once

#include <cstdint>
#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct MatmulOptions {
  /// Swaps the last two axes of that operand first, at no cost.
  bool transpose_a = false;
  bool transpose_b = false;
};

/// Maps [..., m, k] and [..., k, n] to [..., m, n]. The leading axes are a batch, and broadcast.
/// Throws ShapeError if a rank is below 2, or if the sizes do not fit.
Tensor matmul(const Tensor& a, const Tensor& b, MatmulOptions options = {});

struct MatvecOptions {
  bool transpose_a = false;
};

/// Maps matrices [..., m, k] and vectors [..., k] to [..., m]. The leading axes broadcast.
Tensor matvec(const Tensor& a, const Tensor& b, MatvecOptions options = {});

/// Sums the products over each axis `a_axes[i]` of `a` paired with `b_axes[i]` of `b`. The result
/// has the other axes of `a`, then those of `b`. Throws ShapeError if an axis is missing or
/// repeated, or if paired sizes differ.
Tensor tensordot(const Tensor& a, const Tensor& b, const Ints& a_axes, const Ints& b_axes);
/// Pairs the last `count` axes of `a` with the first `count` of `b`. Zero gives the outer product.
Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t count);

/// Einstein summation: `einsum("bqd,bkd->bqk", {queries, keys})`.
///
/// Each letter labels an axis, and labels that the output lacks are summed. A label repeated in one
/// operand takes its diagonal, and one repeated in the output makes a diagonal. "..." stands for
/// the remaining axes, which broadcast. Without "->" the output is "..." and then the labels that
/// appear once, in ASCII order. Of many operands, the pair with the smallest result goes first.
/// Throws ValueError for a malformed equation, and ShapeError if it does not fit the operands.
Tensor einsum(std::string_view equation, const Tensors& operands);

}  // namespace tideflow
