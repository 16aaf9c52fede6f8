#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace tideflow {

/// Where a compiled function spends its time. Times are seconds per call.
struct Profile {
  struct Step {
    /// A fused kernel lists its ops: "matmul+add+relu".
    std::string op;
    std::string scope;
    /// The specs of its outputs.
    std::string outputs;
    double seconds = 0;
  };
  struct Total {
    std::string name;
    std::size_t steps = 0;
    double seconds = 0;
  };

  /// In the order in which they run.
  std::vector<Step> steps;
  /// The memory that the plan reserves for intermediate values.
  std::size_t arena_bytes = 0;

  double seconds() const;
  /// Slowest first.
  std::vector<Total> by_op() const;
  std::vector<Total> by_scope() const;
};

/// Tables of the time by op and by scope.
std::string to_string(const Profile& profile);
std::ostream& operator<<(std::ostream& stream, const Profile& profile);

}  // namespace tideflow
