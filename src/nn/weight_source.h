#pragma once

#include <functional>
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

}  // namespace tideflow
