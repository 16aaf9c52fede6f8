#pragma once

#include <string_view>

#include "graph/op.h"

namespace tideflow::saved_model {

/// Null unless a saved graph may use an op of this name. Those that only passes make are not saved.
const graph::SavedOp* op_named(std::string_view name);

}  // namespace tideflow::saved_model
