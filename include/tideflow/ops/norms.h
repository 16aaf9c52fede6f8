// Lengths of float tensors, and scaling by them. Norms neither overflow nor underflow unless the
// result does, and their gradient at zero is zero.
#pragma once

#include <optional>

#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct NormOptions {
  /// Any positive number, or infinity for the largest magnitude. The default is the Euclidean norm.
  std::optional<double> ord{};
  /// All axes or one give a vector norm. A pair gives a matrix norm: Frobenius by default, and the
  /// largest sum over the first axis for `ord` 1, or over the second for infinity.
  Axes axis = kAllAxes;
  bool keepdims = false;
};

/// sum(|x|^ord)^(1 / ord). Throws ValueError for an `ord` or `axis` not described above.
Tensor norm(const Tensor& x, const NormOptions& options = {});

/// x / sqrt(max(sum(x^2), epsilon)), summing over `axes`.
Tensor l2_normalize(const Tensor& x, const Axes& axes = kAllAxes, double epsilon = 1e-12);

/// sum(x^2) / 2, as a scalar.
Tensor l2_loss(const Tensor& x);

/// The Euclidean norm of all elements of all `tensors`, which share a dtype. Undefined tensors are
/// skipped; if none is left the norm is a float32 zero.
Tensor global_norm(const Tensors& tensors);

/// Scales `x` down wherever its Euclidean norm over `axes` exceeds `clip_norm`. With all axes, a
/// tensor with `sparse_rows()` keeps them. A `clip_norm` that is known to be negative throws
/// ValueError.
Tensor clip_by_norm(const Tensor& x, const Tensor& clip_norm, const Axes& axes = kAllAxes);

struct ClippedTensors {
  Tensors tensors;
  /// Before clipping.
  Tensor global_norm;
};

/// Scales all `tensors` by one factor, so that their global norm is at most the scalar `clip_norm`.
/// Undefined tensors pass through, and sparse ones stay sparse. If the norm is infinite or NaN,
/// every result is NaN. `use_norm` is the global norm, if the caller has it already.
ClippedTensors clip_by_global_norm(const Tensors& tensors, const Tensor& clip_norm,
                                   const Tensor& use_norm = {});

}  // namespace tideflow
