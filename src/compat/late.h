// Nodes that stand for code, which adds the real ops when a session compiles a run. By then every
// rank is known, and so is what must be recorded for gradients.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compat/graph_state.h"
#include "tideflow/autodiff/gradient_tape.h"

namespace tideflow::v1 {

struct LateCode {
  std::string name;
  graph::Specs results;
  /// `tape` has seen the run so far.
  std::function<Tensors(const Tensors& inputs, GradientTape& tape)> body;
  bool has_effects = false;
  /// How many of the first inputs the tape must watch, and which variables.
  std::size_t watched_inputs = 0;
  Variables watched_variables{};
  /// How many of the last inputs it must treat as constants.
  std::size_t stopped_inputs = 0;
  /// For code that cannot work out the rank of a result, and would like to be told.
  std::function<void(std::size_t result, int rank)> hear_rank{};
};

/// Adds it to the graph that is being built.
Tensors add_late(LateCode code, const Tensors& inputs);
/// Null for any other node.
const LateCode* late_code_of(const graph::Node& node);

/// An operation that calls `body`: late in a graph, and at once anywhere else.
Operation late_effect(const std::string& name, const std::function<void(const Tensors&)>& body,
                      const Tensors& inputs);

/// Whether the node changes or checks anything. A draw does not count.
bool has_effects(const graph::Node& node);

}  // namespace tideflow::v1
