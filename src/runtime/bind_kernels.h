#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/kernel.h"
#include "tideflow/core/error.h"

namespace tideflow {

/// An entry for each node of an optimised graph, which is empty unless it runs a bound kernel.
std::vector<graph::Kernel> bind_kernels(const graph::Graph& graph, const graph::Device& device);

/// Leads the error with the node's op and scope, unless it came from code that the node only ran.
void attribute_to_node(Error& error, const graph::Node& node);

}  // namespace tideflow
