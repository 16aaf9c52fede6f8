#pragma once

#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The floats `x`, unchanged. If one is NaN or infinite it throws NumericsError, which gives
/// `message`, says which of the two it found, and names the op, scope and variable that `x` came
/// from. The gradient that flows back through it is checked likewise. A compiled function checks at
/// every call, even if the result is unused.
Tensor check_numerics(const Tensor& x, std::string_view message);

}  // namespace tideflow
