// The op with which `recompute_grad` keeps the passes from undoing its trade.
#pragma once

#include <algorithm>
#include <string_view>

#include "graph/graph.h"

namespace tideflow::graph {

namespace names {

/// (x) {run} -> x; a view that stays. Work on it is not merged with the same work on x, and a loop
/// that holds one does not stack values in order to do its steps' work all at once.
inline constexpr std::string_view kFence = "fence";

}  // namespace names

inline bool has_fence(const Graph& graph) {
  return std::any_of(graph.nodes().begin(), graph.nodes().end(),
                     [](const Node& node) { return node.is(names::kFence); });
}

}  // namespace tideflow::graph
