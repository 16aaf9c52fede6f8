#pragma once

#include "graph/op_table.h"

namespace tideflow {

/// What the runtime hands to the compiler. `ops/` defines it.
const graph::OpTable& op_table();

}  // namespace tideflow
