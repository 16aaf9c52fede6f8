// Each of these removes one named argument of a call, so that `only_input` can refuse the rest.
// Those that want a type throw ValueError, leading with `layer`, for another.
#pragma once

#include <string_view>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// None if it was not given.
Nest take_argument(CallArguments& arguments, std::string_view name);
/// Undefined if it is None or was not given.
Tensor take_tensor_argument(std::string_view layer, CallArguments& arguments,
                            std::string_view name);
/// False if it is None or was not given.
bool take_flag_argument(std::string_view layer, CallArguments& arguments, std::string_view name);

}  // namespace tideflow
