// A model's config as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "tideflow/runtime/config.h"

namespace tideflow {

using OrderedJson = nlohmann::ordered_json;

/// Throws ValueError for what JSON cannot hold.
OrderedJson config_as_json(const Nest& config);
Nest config_from_json(const OrderedJson& json);

}  // namespace tideflow
