#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow {

/// Whether it holds an object of the host that is gone.
bool has_expired(const Nest& nest);

/// Warns, once, when a function keeps being traced, and says which arguments are the cause.
class RetracingWatch {
 public:
  void name_parameters(std::vector<std::string> names) { names_ = std::move(names); }

  /// Any thread may call this.
  void count_call() { calls_.fetch_add(1, std::memory_order_relaxed); }
  /// For each trace but the first, by one thread at a time.
  void count_retrace(const std::string& function, const Nest& before, const Nest& now);

 private:
  std::string cause(const Nest& before, const Nest& now) const;

  std::vector<std::string> names_;
  std::atomic<std::uint64_t> calls_ = 0;
  /// The number of the call that made each trace.
  std::vector<std::uint64_t> traced_at_ = {1};
  bool has_warned_ = false;
};

}  // namespace tideflow
