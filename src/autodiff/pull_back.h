// Reverse mode on a whole graph, for whatever a tape records as one op.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

struct Pullback {
  /// From the gradients of the seeded values, followed by the residuals, to the gradients of the
  /// sources that are connected.
  graph::Graph graph;
  /// The values of the forward graph that it needs.
  graph::Values residuals;
  /// For each source, whether it has a gradient.
  std::vector<bool> connected;
};

/// The backward graph of `forward`, when gradients arrive at the values `seeded`. The sources are
/// forward's parameters followed by `variables`, and `wanted` says which of them need a gradient.
Pullback pull_back(const graph::Graph& forward, const Variables& variables,
                   const graph::Values& seeded, const std::vector<bool>& wanted);

}  // namespace tideflow
