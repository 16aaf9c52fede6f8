#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The op behind `stop_gradient`, for ops whose result does not depend on a value that they use,
/// such as the shift that keeps an exponential from overflowing.
Tensor detach(const Tensor& x);

}  // namespace tideflow
