// Which vector instructions Tideflow's own kernels use.
#pragma once

#include <string_view>
#include <vector>

namespace tideflow {

/// The instruction sets that both this build and this processor have, fastest first, out of
/// "avx512", "avx2", "neon" and "portable". The last is always there.
std::vector<std::string_view> available_instruction_sets();

/// The one in use: the fastest, unless the environment variable `TIDEFLOW_ISA` names another when
/// the first kernel is bound. If that one is not available, this and every op throw ValueError.
std::string_view instruction_set();

}  // namespace tideflow
