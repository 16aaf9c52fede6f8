#pragma once

#include "graph/op.h"

namespace tideflow::graph {

/// The ops of higher folders that passes build nodes of. `primitives.h` has their attributes.
struct OpTable {
  const OpDef& slice;
};

}  // namespace tideflow::graph
