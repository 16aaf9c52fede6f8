// Which axes of an op run together, and in which inputs it is linear.
#pragma once

#include <optional>

#include "compiler/rows/shares.h"

namespace tideflow::compiler {

/// How shards can run a static node without regions, going by the first rows in `request`, or else
/// by its addends. Nothing if the op mixes those rows, or is not known here.
std::optional<NodeSplit> split_op(const Graph& graph, const Node& node, const Ports& request);

}  // namespace tideflow::compiler
