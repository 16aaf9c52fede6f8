// What all loops share: running a user's step, eagerly or once for a graph, and checking what it
// returns.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "control/loop_op.h"
#include "tideflow/control/loops.h"

namespace tideflow {

/// (x) {shape, carry} -> x; a view that throws, naming the carry, unless x has that shape.
inline constexpr std::string_view kKeepsShapeName = "keeps_shape";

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
  std::vector<std::optional<Shape>> shape_invariants{};
  std::vector<std::string> carry_names{};
};

Recurred run_loop(const UserLoop& loop);

}  // namespace tideflow
