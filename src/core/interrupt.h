// How a long loop learns that the user wants it to stop.
#pragma once

#include <atomic>
#include <cstdint>

namespace tideflow {

/// Lets this thread's loops see `cancelled` while it lives. For a worker, whose caller may have
/// been interrupted.
class CancellationScope {
 public:
  explicit CancellationScope(const std::atomic<bool>& cancelled);
  ~CancellationScope();
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

 private:
  const std::atomic<bool>* outer_;
};

/// Thrown in a `CancellationScope` whose flag is set. Whoever made the scope catches it.
struct Cancelled {};

/// Called at each step of a loop. Every few hundredths of a second it runs the interrupt check,
/// which may throw. Otherwise it costs a few cycles.
void poll_interrupt();
/// Runs the check now, for code that sleeps.
void check_interrupt();

}  // namespace tideflow
