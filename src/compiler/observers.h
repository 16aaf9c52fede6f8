// The passes for graphs with summaries. They run before `specialize`.
#pragma once

#include <functional>

#include "graph/graph.h"
#include "graph/observer.h"

namespace tideflow::compiler {

/// Without the observers that fail the test, and without all that only they needed.
graph::Graph keep_observers(const graph::Graph& graph,
                            const std::function<bool(const graph::Observer&)>& test);

/// Puts observers that have a condition into branches, with all that only they need.
graph::Graph guard_observers(const graph::Graph& source);

/// Whether two optimised graphs get their results and assignments by the same operations, and so
/// with the same bits, whatever else either computes for its observers.
bool have_same_arithmetic(const graph::Graph& a, const graph::Graph& b);

}  // namespace tideflow::compiler
