#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow::strings {

/// Up to `length` bytes of each string, from `position` on. A negative position counts from the
/// end, and a negative length takes the rest. All three broadcast. Throws IndexError for a position
/// outside its string.
Tensor substr(const Tensor& text, const Tensor& position, const Tensor& length);

}  // namespace tideflow::strings
