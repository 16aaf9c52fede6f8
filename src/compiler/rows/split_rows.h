#pragma once

#include "graph/graph.h"
#include "graph/op_table.h"

namespace tideflow::compiler {

/// Gives each of up to `threads` threads its own rows of the batch, for whole loops and for the
/// work around them. Sums over the batch are added up afterwards, in the order of the threads.
graph::Graph split_rows(const graph::Graph& graph, const graph::OpTable& ops, int threads);

}  // namespace tideflow::compiler
