// What passes must not move past what.
#pragma once

#include "graph/graph.h"
#include "graph/resources.h"

namespace tideflow::compiler {

/// Whether running the node can fail because of the values or the sizes of its inputs.
bool can_throw(const graph::Graph& graph, const graph::Node& node);

/// Whether an assignment must stay on its side of the node: because the node may look at any
/// variable, or may throw and so show which assignments came before it.
bool is_barrier(const graph::Graph& graph, const graph::Node& node);

/// Whether running the node can be seen other than by its results and errors about its inputs.
bool is_observable(const graph::Node& node);

/// Whether the variable has the form of a random stream's state, which any draw may assign.
bool may_be_stream(const graph::VariableResource& variable);

/// Whether the node may assign any variable.
bool clobbers_variables(const graph::Node& node);
/// Whether the node, or one in its regions, may assign this variable.
bool may_assign(const graph::Node& node, const graph::VariableResource& variable);

/// Whether it can run as kernels on bare addresses: every size is known, and it has no effect but
/// to throw.
bool is_sealed(const graph::Graph& graph);
bool is_sealed(const graph::Graph& graph, const graph::Node& node);

}  // namespace tideflow::compiler
