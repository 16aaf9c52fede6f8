// Reverse mode on a whole graph, for whatever a tape records as one op.
#pragma once

#include <vector>

#include "autodiff/backpropagate.h"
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

/// `graph`, whose loops and branches also return what their gradients need. The functions below
/// take only such graphs.
graph::Graph with_nested_residuals(const graph::Graph& graph);

/// Adds the gradient of `forward` to the present trace, which has a tensor in `values` for each of
/// its values. A parameter's is undefined if it is not wanted or no seed reaches it.
Tensors parameter_gradients(const graph::Graph& forward, const Tensors& values,
                            const std::vector<Seed>& seeds, const std::vector<bool>& wanted);

/// The backward graph of `forward`, when gradients arrive at the values `seeded`. The sources are
/// forward's parameters followed by `variables`, and `wanted` says which of them need a gradient.
Pullback pull_back(const graph::Graph& forward, const Variables& variables,
                   const graph::Values& seeded, const std::vector<bool>& wanted);

}  // namespace tideflow
