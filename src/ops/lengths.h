#pragma once

#include <string_view>

#include "tideflow/runtime/dims.h"

namespace tideflow {

/// Throws ValueError, now or when the function runs, unless all the integers `lengths` lie in
/// [0, steps]. `role` is what the user calls them.
void check_lengths(const Tensor& lengths, const Dim& steps, std::string_view role);

}  // namespace tideflow
