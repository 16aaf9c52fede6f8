#pragma once

#include "graph/graph.h"
#include "graph/kernel.h"

namespace tideflow {

/// The kernel of a `parallel` node. If one shard throws, the loops of the others stop.
graph::Kernel bind_parallel(const graph::Node& node, const graph::Device& device);

}  // namespace tideflow
