// Keeping a target network behind the one that learns. Both work in compiled functions, and throw
// ValueError, changing nothing, unless the modules have variables of equal paths and specs.
#pragma once

#include "tideflow/runtime/module.h"

namespace tideflow::agents {

/// Copies every variable of `source` to `target`.
void hard_update(const Module& target, const Module& source);
/// `target += tau * (source - target)` for floats, with `tau` in (0, 1]. The rest are copied.
void soft_update(const Module& target, const Module& source, double tau);

}  // namespace tideflow::agents
