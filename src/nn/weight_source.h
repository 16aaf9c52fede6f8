#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// While it is set, this thread's layers take their weights from it, and leave it the penalties.
using WeightSource =
    std::function<Variable(const std::string& name, const TensorSpec&, const WeightOptions&)>;

inline WeightSource& weight_source() {
  thread_local WeightSource source;
  return source;
}

/// While it is set, how many more elements this thread's new weights may have. It keeps a small
/// file from asking for a vast model.
inline std::optional<std::int64_t>& weight_allowance() {
  thread_local std::optional<std::int64_t> allowance;
  return allowance;
}

}  // namespace tideflow
