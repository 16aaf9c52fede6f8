// Inverse trigonometric and hyperbolic functions of floats, accurate near zero and for large
// values. They give NaN outside their domains. `ops/math.h` has `sin`, `cos`, `tan` and `atan`, and
// `ops/activations.h` has `tanh`.
#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Maps [-1, 1] to [-π/2, π/2].
Tensor asin(const Tensor& x);
/// Maps [-1, 1] to [0, π].
Tensor acos(const Tensor& x);

Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor asinh(const Tensor& x);
/// For x >= 1.
Tensor acosh(const Tensor& x);
/// For x in [-1, 1], and infinite at both ends.
Tensor atanh(const Tensor& x);

}  // namespace tideflow
