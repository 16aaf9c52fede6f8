// Variables of a graph. Each session has its own value of one, and none until it is initialised.
//
// Any other variable that a graph uses, such as a Keras layer's weight, joins the graph's
// collections. It keeps its one value, and its initialiser does nothing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/compat/graph.h"

namespace tideflow::v1 {

struct GraphVariableOptions {
  /// It follows the name scope, and is made unique.
  std::string name = "Variable";
  bool trainable = true;
  /// In place of that of the global variables.
  std::optional<std::vector<std::string>> collections{};
};

/// Its initialiser computes `initial_value`, whose sizes must be known. See also `get_variable`.
Variable variable(const Tensor& initial_value, const GraphVariableOptions& options = {});
/// The same for what a function returns, whose ops depend on nothing that came before.
Variable variable_made_by(const std::function<Tensor()>& initial_value,
                          const GraphVariableOptions& options = {});

Operation initializer_of(const Variable& variable);
Tensor initial_value_of(const Variable& variable);
/// The tensor that has the variable's name.
Tensor snapshot_of(const Variable& variable);

/// Those of the default graph; see `Graph::collection`.
Variables variables_in(std::string_view key, const std::string& scope = {});
inline Variables global_variables(const std::string& scope = {}) {
  return variables_in(keys::kGlobalVariables, scope);
}
inline Variables local_variables(const std::string& scope = {}) {
  return variables_in(keys::kLocalVariables, scope);
}
inline Variables trainable_variables(const std::string& scope = {}) {
  return variables_in(keys::kTrainableVariables, scope);
}

Operation variables_initializer(const Variables& variables, std::string_view name = "init");
inline Operation global_variables_initializer() {
  return variables_initializer(global_variables());
}
inline Operation local_variables_initializer() { return variables_initializer(local_variables()); }

/// A bool scalar, for the session that runs it.
Tensor is_variable_initialized(const Variable& variable);
/// The names of those that are not, as a vector.
Tensor report_uninitialized_variables(const Variables& variables);

/// The value of `variable` after `change(operands)`, which runs only when that value is needed.
/// `change` owns all that it uses, as for `for_any_rank`.
Tensor after_update(const Variable& variable, const Tensors& operands,
                    const std::function<void(const Tensors& operands)>& change,
                    std::string_view name = "Assign");
Tensor assign(const Variable& variable, const Tensor& value);
Tensor assign_add(const Variable& variable, const Tensor& delta);
Tensor assign_sub(const Variable& variable, const Tensor& delta);

/// The count of training steps: what is in its collection, or else the variable "global_step".
/// Undefined if there is neither.
Variable get_global_step();
Variable get_or_create_global_step();

}  // namespace tideflow::v1
