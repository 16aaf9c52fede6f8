// A model's config as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "tideflow/runtime/config.h"

namespace tideflow {

using OrderedJson = nlohmann::ordered_json;

// Far more than any model needs, and little enough for the stack.
inline constexpr int kDeepestJson = 256;

/// Throws ValueError for what JSON cannot hold.
OrderedJson config_as_json(const Nest& config);
Nest config_from_json(const OrderedJson& json, int depth = 0);

}  // namespace tideflow
