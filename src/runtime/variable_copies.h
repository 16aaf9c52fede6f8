#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_map>

#include "runtime/thread_state.h"
#include "runtime/variable_state.h"

namespace tideflow {

/// While it lives, this thread has its own copy of each variable that it uses. A copy shares the
/// original's buffer until it is assigned, so one model and its compiled steps serve any number of
/// replicas or clients at once.
class VariableCopies final : graph::VariableView {
 public:
  enum class Of : std::uint8_t { all, aggregated };

  struct Copy {
    explicit Copy(std::shared_ptr<Variable::State> variable, const Array& value)
        : original(std::move(variable)), initial(value), settled(value), storage{.value = value} {}

    std::shared_ptr<Variable::State> original;
    Array initial;
    /// The last value on which the replicas agreed.
    Array settled;
    graph::VariableStorage storage;
  };

  explicit VariableCopies(Of which = Of::all) : which_(which) {}

  Copy& copy_of(Variable::State& variable);
  /// In the order of their first use.
  std::deque<Copy>& copies() { return copies_; }

 private:
  graph::VariableStorage& storage_of(graph::VariableResource& variable) override;

  Of which_;
  std::deque<Copy> copies_;
  std::unordered_map<const graph::VariableResource*, Copy*> by_original_;
  Override<graph::VariableView*> installed_{present(), this};
};

}  // namespace tideflow
