// Regions that run at once, each on a thread of its own. Only the compiler makes these.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace tideflow::graph {

/// (inputs of each shard, in turn) {shard0, shard1, ...: Region} -> the results of each, in turn.
/// Every shard is static and free of effects, and its kernels use no further threads.
extern const OpDef kParallel;

std::vector<Region> shards_of(const Attrs& attrs);
Attrs parallel_attrs(const std::vector<Region>& shards);

}  // namespace tideflow::graph
