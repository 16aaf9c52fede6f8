// How to run a graph again with the same results and none of its effects.
#pragma once

#include "graph/graph.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// The first run makes notes: the values that it reads from variables and gets from host calls,
/// such as random keys. A note from inside a loop has a row for each step.
struct TwoRuns {
  /// The graph, with the notes as further results.
  graph::Graph first;
  /// Takes the notes as further parameters, and has no effects.
  graph::Graph second;
  /// For each note, the variable that it is a read of, or an undefined one. A read inside a loop or
  /// a branch gives its gradient to one outside, so it needs no entry.
  Variables sources;
};

TwoRuns two_runs_of(const graph::Graph& graph);

}  // namespace tideflow
