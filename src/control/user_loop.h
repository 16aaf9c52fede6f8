// What all loops share: running a user's step, eagerly or once for a graph.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "tideflow/control/loops.h"

namespace tideflow {

/// A loop as the user gave it.
struct UserLoop {
  std::string_view op;
  Nest initial;
  /// Tensors with a row for each step.
  Nest inputs{};
  std::function<Recurred(const Nest& state, const Nest& rows)> step;
  /// If it is set, it is asked before each step, and `steps` is only a limit.
  std::function<Tensor(const Nest& state)> proceeds{};
  /// Nothing for no limit.
  std::optional<Dim> steps{};
  bool reversed = false;
  bool has_outputs = true;
  /// Whether the outputs are the state after each step, instead of what `step` gives.
  bool stacks_state = false;
  /// Whether that is a fair guess when there are no steps, and the step cannot be traced.
  bool outputs_resemble_inputs = false;
  std::vector<std::optional<Shape>> shape_invariants{};
  std::vector<std::string> carry_names{};
};

Recurred run_loop(const UserLoop& loop);

}  // namespace tideflow
