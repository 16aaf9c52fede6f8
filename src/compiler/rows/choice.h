// Decides which nodes of a graph are worth splitting, along which axis, and among how many shards.
#pragma once

#include "compiler/rows/shares.h"

namespace tideflow::compiler {

/// Starts from the loops, and takes in the nodes around them that work on the same rows. A node may
/// ask for any share of an input, whatever share that has.
GraphSplit choose_splits(const Graph& graph, int threads);

}  // namespace tideflow::compiler
