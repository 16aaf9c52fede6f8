#pragma once

#include "runtime/recorder.h"

namespace tideflow {

/// Runs a version of `program` that also returns what its gradient needs, and shows the call to the
/// tapes as one op. Its gradient is another compiled call, which repeats no effect.
Tensors record_compiled_call(const Program& program, const Tensors& arguments);

}  // namespace tideflow
