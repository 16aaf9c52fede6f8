// From traced arms to a branch node.
#pragma once

#include <vector>

#include "runtime/trace.h"

namespace tideflow {

/// An arm that is not part of a node yet. It has no parameters but its captures.
struct ArmDraft {
  Traced body;
  /// Which output each result is.
  Ints outputs;
};

/// The outputs of the arm that the int32 scalar `choice` picks.
Tensors emit_branch(const Tensor& choice, const std::vector<ArmDraft>& arms);

}  // namespace tideflow
