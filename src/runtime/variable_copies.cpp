#include "runtime/variable_copies.h"

namespace tideflow {

VariableCopies::Copy& VariableCopies::copy_of(Variable::State& variable) {
  Copy*& copy = by_original_[&variable];
  if (copy == nullptr) {
    const Override<graph::VariableView*> of_original(present(), nullptr);
    copy = &copies_.emplace_back(variable.shared_from_this(), variable.load());
  }
  return *copy;
}

graph::VariableStorage& VariableCopies::storage_of(graph::VariableResource& variable) {
  auto& state = static_cast<Variable::State&>(variable);
  const bool is_copied = which_ == Of::all || state.aggregation != Aggregation::first_replica;
  return is_copied ? copy_of(state).storage : variable.shared_storage();
}

}  // namespace tideflow
