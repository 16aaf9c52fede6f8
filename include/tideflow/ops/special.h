// Elementwise functions of floats that stay right where their plain formulas do not.
#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// 1 - erf(x), accurate for a large x.
Tensor erfc(const Tensor& x);
/// x * log(y), but 0 where x is 0, whatever y is. Both gradients are 0 there too.
Tensor xlogy(const Tensor& x, const Tensor& y);

}  // namespace tideflow
