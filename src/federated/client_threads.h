#pragma once

#include <cstdint>
#include <functional>

#include "cpu/threads.h"

namespace tideflow::federated {

/// Calls `work` for each position, on up to `threads` new threads, and each time with fresh copies
/// of all variables. Kernels use one thread, so no result depends on how many clients run at once.
/// The caller only waits, and so sees Ctrl-C. The first exception ends the work and is thrown.
void run_as_clients(cpu::Range positions, int threads,
                    const std::function<void(std::int64_t position)>& work);

}  // namespace tideflow::federated
