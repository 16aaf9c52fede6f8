// The passes, in the order in which they run. Only those for loops reorder arithmetic.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/kernel.h"
#include "graph/op_table.h"

namespace tideflow::compiler {

using graph::Graph;

/// Gives the leading parameters these specs, and replaces the others by these constants.
Graph specialize(const Graph& graph, std::span<const TensorSpec> arguments,
                 std::span<const Array> captures);
Graph fold_constants(const Graph& graph, const graph::OpTable& ops, const graph::Device& device);
Graph forward_variables(const Graph& graph);
Graph lower_splits(const Graph& graph, const graph::OpTable& ops);
Graph simplify_loops(const Graph& graph, const graph::OpTable& ops);
Graph simplify(const Graph& graph);
Graph merge_common_subexpressions(const Graph& graph);
Graph remove_dead_code(const Graph& graph);
/// All of the above but `specialize`, in every region too.
Graph tidy(const Graph& graph, const graph::OpTable& ops, const graph::Device& device);
/// The loop passes. It takes a tidy graph and gives one.
Graph optimize_loops(const Graph& graph, const graph::OpTable& ops, const graph::Device& device);
Graph start_transfers_early(Graph graph);
Graph fuse(const Graph& graph);

/// A specialised graph after all the other passes.
Graph optimize(const Graph& graph, const graph::OpTable& ops, const graph::Device& device);

/// Which values a result or an effect depends on.
std::vector<bool> live_values(const Graph& graph);

}  // namespace tideflow::compiler
