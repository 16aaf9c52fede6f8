// Calling the ops of a graph again: into the trace of one run, or into another graph.
#pragma once

#include <functional>
#include <vector>

#include "compat/graph_state.h"
#include "tideflow/autodiff/gradient_tape.h"

namespace tideflow::v1 {

/// What some fetches need.
struct Needs {
  static constexpr int kNone = -1;

  /// `given` values are not computed.
  Needs(const Snapshot& graph, const graph::Values& fetches, const graph::Values& given);

  /// In program order.
  NodeIndices nodes;
  /// For each value, the position of a fetch that needs it.
  std::vector<int> fetch_for;
};

class Replay {
 public:
  /// It will be asked for no other nodes than `nodes`.
  Replay(const Snapshot& graph, const NodeIndices& nodes);

  /// Sets a placeholder, or a value that its node then leaves as it is.
  void give(graph::Value value, const Tensor& tensor);
  void run(std::size_t index);
  /// Undefined if it has been neither given nor computed.
  const Tensor& at(graph::Value value) const { return values_[value]; }

 private:
  void run_ordinary(const graph::Node& node);

  const Snapshot& graph_;
  GradientTape tape_{{.persistent = true, .watch_accessed_variables = false}};
  std::vector<bool> is_watched_;
  std::vector<bool> is_stopped_;
  Tensors values_;
};

}  // namespace tideflow::v1
