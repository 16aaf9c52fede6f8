#pragma once

#include <vector>

#include "compiler/rewrite.h"

namespace tideflow::compiler {

inline constexpr int kNoShard = -1;

/// Gathers the nodes that shards own into as few `parallel` nodes as values and effects allow.
/// `owners` has a shard or `kNoShard` for each node.
Graph gather_shards(const Graph& graph, const std::vector<int>& owners);

}  // namespace tideflow::compiler
