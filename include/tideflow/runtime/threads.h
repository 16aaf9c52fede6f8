#pragma once

#include <atomic>
#include <functional>

namespace tideflow {

/// Calls `work` on `count` new threads, each of which runs its kernels by itself, and waits.
///
/// If one throws or the caller is interrupted, `is_cancelled` is set and compiled loops stop. The
/// first exception is rethrown once all have returned.
void run_on_threads(
    int count, const std::function<void(int index, const std::atomic<bool>& is_cancelled)>& work);

}  // namespace tideflow
