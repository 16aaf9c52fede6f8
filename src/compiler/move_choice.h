#pragma once

#include <vector>

#include "compiler/loop_flow.h"

namespace tideflow::compiler {

/// For each value of the loop's body, whether to compute it outside, for all steps at once.
///
/// Small products leave, with all that they need if they go before the loop, and with all that
/// needs them if they go after it. Other work is cheaper left where its operands are in cache.
std::vector<bool> choose_moves(const OpenLoop& loop, const LoopFlow& flow);

}  // namespace tideflow::compiler
