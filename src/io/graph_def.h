#pragma once

#include <string>

#include "graph/graph.h"

namespace tideflow::io {

/// A `GraphDef` for TensorBoard to draw. It has Tideflow's ops, grouped by their name scopes, and
/// the body of a loop or a branch is a group too.
std::string encode_graph_def(const graph::Graph& graph);

}  // namespace tideflow::io
