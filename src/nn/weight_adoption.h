#pragma once

#include <string>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// Undefined unless `adopt_weights` is running on this thread, and has such a weight for the layer.
Variable take_adopted_weight(const Layer& layer, const std::string& name, const TensorSpec& spec);

}  // namespace tideflow
