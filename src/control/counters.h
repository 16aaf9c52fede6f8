#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "control/loop_op.h"

namespace tideflow {

/// The integer values of a body that are a carry plus a number.
class Counters {
 public:
  struct Count {
    std::size_t carry;
    std::int64_t offset;
    /// Whether a negative one counts from the end.
    bool wraps = false;
    /// What a `check_range` on the way called this use.
    std::string action{};

    bool is_plain() const { return !wraps && action.empty(); }
  };

  explicit Counters(const LoopDraft& draft);

  /// Null unless the value follows a carry that changes by the same number at each step.
  const Count* find(graph::Value value) const;
  /// That number, or 0 if there is none.
  std::int64_t stride(std::size_t carry) const;

 private:
  void visit(const graph::Node& node);

  const LoopDraft& draft_;
  const graph::Graph& body_;
  std::unordered_map<graph::Value, Count> counts_;
};

}  // namespace tideflow
