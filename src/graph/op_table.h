#pragma once

#include "graph/op.h"

namespace tideflow::graph {

/// The ops of higher folders that passes build nodes of. `primitives.h` has their attributes.
struct OpTable {
  const OpDef& add;
  const OpDef& broadcast_to;
  const OpDef& concat;
  const OpDef& matmul;
  const OpDef& reshape;
  const OpDef& slice;
  const OpDef& sum_to;
  const OpDef& transpose;
};

}  // namespace tideflow::graph
