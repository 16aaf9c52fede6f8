#include "runtime/variable_copies.h"

#include "graph/branch.h"
#include "runtime/replica.h"

namespace tideflow {
namespace {

Array first_value_of_copy(Variable::State& variable) {
  const ThreadState& state = thread_state();
  Array value = variable.value_on_replica(state.replica != nullptr ? state.lane : 0);
  if (!variable.counts_draws || variable.source.id() > state.client_start) return value;
  // Clients that share a stream or a shuffled dataset would otherwise all draw the same numbers, in
  // every round. So each goes on from a place of its own.
  value = value.clone();
  value.mutable_values<std::int64_t>()[1] = static_cast<std::uint64_t>(state.client_seed) >> 2U;
  return value;
}

}  // namespace

VariableCopies::Copy& VariableCopies::copy_of(Variable::State& variable) {
  Copy*& copy = by_original_[&variable];
  if (copy == nullptr) {
    const Override<graph::VariableView*> of_original(present(), nullptr);
    copy = &copies_.emplace_back(variable.shared_from_this(), first_value_of_copy(variable));
    const Replica* replica = thread_state().replica;
    if (variable.aggregation == Aggregation::sum_on_read && replica != nullptr &&
        replica->id() > 0) {
      copy->storage.value = graph::absent_value(variable.spec());
    }
  }
  return *copy;
}

graph::VariableStorage& VariableCopies::storage_of(graph::VariableResource& variable) {
  auto& state = static_cast<Variable::State&>(variable);
  const bool is_copied = which_ == Of::all || state.aggregation != Aggregation::first_replica;
  return is_copied ? copy_of(state).storage : variable.shared_storage();
}

}  // namespace tideflow
