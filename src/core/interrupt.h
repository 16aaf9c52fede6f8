// How a worker's loops learn that its caller has stopped.
#pragma once

#include <atomic>
#include <cstdint>

#include "tideflow/core/interrupt.h"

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

}  // namespace tideflow
