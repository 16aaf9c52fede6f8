// For passes that look inside loops and branches.
#pragma once

#include <functional>
#include <vector>

#include "compiler/rewrite.h"
#include "graph/graph.h"

namespace tideflow::compiler {

using Pass = std::function<graph::Graph(const graph::Graph&)>;

/// The graphs that a `nested` node runs. Nothing for any other node.
std::vector<const graph::Graph*> regions_of(const graph::Node& node);

/// Whether the node, or any node in its regions at any depth, passes the test.
bool any_within(const graph::Node& node, const std::function<bool(const graph::Node&)>& test);

/// Shows the node, or each node of the graph, and then those in its regions.
void for_each_node(const graph::Node& node, const std::function<void(const graph::Node&)>& visit);
void for_each_node(const graph::Graph& graph, const std::function<void(const graph::Node&)>& visit);
bool has_loops(const graph::Graph& graph);

/// `attrs` with `pass` run on each region.
graph::Attrs map_regions(graph::Attrs attrs, const Pass& pass);
/// `graph` with `pass` run on the regions of each of its own `nested` nodes.
graph::Graph map_regions(const graph::Graph& graph, const Pass& pass);

/// `rewrite`, in every region too.
graph::Graph rewrite_everywhere(const graph::Graph& graph, const Rule& rule);

/// Appends the nodes of `body` to `out`, and returns what became of its results.
graph::Values inline_graph(graph::Graph& out, const graph::Graph& body,
                           const graph::Values& arguments);

/// Whether the node is a loop whose steps or inputs have sizes that depend on data. It is optimised
/// and planned only when it starts.
bool is_planned_late(const graph::Graph& graph, const graph::Node& node);

}  // namespace tideflow::compiler
