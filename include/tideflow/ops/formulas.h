// Functions that are short formulas of other ops. They take floats unless they say otherwise, and
// broadcast.
#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// 1 / x, but 0 where x is 0.
Tensor reciprocal_no_nan(const Tensor& x);
/// x / y and x * log(1 + y), but 0 where x is 0.
Tensor xdivy(const Tensor& x, const Tensor& y);
Tensor xlog1py(const Tensor& x, const Tensor& y);
/// Division of any numbers that rounds towards zero, and its remainder, which has the sign of x.
Tensor truncatediv(const Tensor& x, const Tensor& y);
Tensor truncatemod(const Tensor& x, const Tensor& y);
/// `cast`, but a number that an integer dtype cannot hold gives its nearest limit.
Tensor saturate_cast(const Tensor& x, DType dtype);
/// Whether |x - y| <= atol + rtol * |y|. An infinity is close only to itself, and NaN to nothing.
Tensor isclose(const Tensor& x, const Tensor& y, const Tensor& rtol = 1e-5,
               const Tensor& atol = 1e-8);

struct NanToNumOptions {
  double nan = 0;
  /// By default the dtype's limits.
  std::optional<double> posinf{};
  std::optional<double> neginf{};
};

/// `x` with these numbers in place of NaN and the infinities. Integers stay as they are.
Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {});

/// sqrt(sum(x²)) as it is written: unlike `norm` it may overflow, and has no gradient at zero.
Tensor reduce_euclidean_norm(const Tensor& x, const Axes& axes = kAllAxes, bool keepdims = false);

/// The polynomial with these coefficients, the highest power's first.
Tensor polyval(const Tensors& coefficients, const Tensor& x);

/// log |Γ(x)|
Tensor lgamma(const Tensor& x);
/// The derivative of `lgamma`.
Tensor digamma(const Tensor& x);
/// The logarithm of the beta function of the last axis.
Tensor lbeta(const Tensor& x);

/// The cross product of vectors of size 3 in the last axis.
Tensor cross(const Tensor& a, const Tensor& b);

/// The share of the elements that are zero, as a float32 scalar.
Tensor zero_fraction(const Tensor& x);
/// How many `values` fall into each of `bins` equal parts of `bounds`, a vector of two. Those
/// outside count for the first or the last.
Tensor histogram_fixed_width(const Tensor& values, const Tensor& bounds, const Dim& bins,
                             DType dtype = int32);

/// exp(log_input) - targets * log_input. The `full` loss adds Stirling's log(targets!).
Tensor log_poisson_loss(const Tensor& targets, const Tensor& log_input, bool full = false);

struct ResponseNormalizationOptions {
  std::int64_t depth_radius = 5;
  double bias = 1;
  double alpha = 1;
  double beta = 0.5;
};

/// x / (bias + alpha * the sum of squares within `depth_radius` along the last axis) ^ beta
Tensor local_response_normalization(const Tensor& x,
                                    const ResponseNormalizationOptions& options = {});

}  // namespace tideflow
