#pragma once

#include <span>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The check behind `enable_check_numerics`. Throws NumericsError if `result` has a NaN, or an
/// infinity that none of `inputs` had: masks pass infinities along on purpose.
void require_sound(const Tensor& result, std::span<const Tensor> inputs);

}  // namespace tideflow
