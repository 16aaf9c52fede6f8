#pragma once

#include <optional>

#include "control/loop_op.h"

namespace tideflow {

/// Emits a conditional loop without invariants as a counted one, if its condition only compares a
/// counter with a bound. What the body reads at a counter becomes a sliced input, and what it only
/// writes there a stacked output. `is_limited` says whether the draft's steps are a real limit.
std::optional<Tensors> emit_counted_loop(const LoopDraft& draft, bool is_limited);

}  // namespace tideflow
