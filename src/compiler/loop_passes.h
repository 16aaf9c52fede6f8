// The passes that move and merge the work of loops. Each reaches loops at any depth, and leaves
// alone those whose sizes are not known yet. They may reorder floating-point sums.
#pragma once

#include "graph/graph.h"
#include "graph/op_table.h"

namespace tideflow::compiler {

using graph::Graph;

Graph lift_branch_terms(const Graph& graph, const graph::OpTable& ops);
Graph simplify_loop_sums(const Graph& graph, const graph::OpTable& ops);
Graph hoist_invariants(const Graph& graph, const graph::OpTable& ops);
Graph hoist_draws(const Graph& graph);
Graph recompute_residuals(const Graph& graph);
Graph orient_products(const Graph& graph, const graph::OpTable& ops);
Graph cut_products(const Graph& graph, const graph::OpTable& ops);
Graph merge_products(const Graph& graph, const graph::OpTable& ops);
Graph merge_weight_gradients(const Graph& graph, const graph::OpTable& ops);
Graph move_work(const Graph& graph, const graph::OpTable& ops);
Graph pack_weights(const Graph& graph);

}  // namespace tideflow::compiler
