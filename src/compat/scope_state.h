// What the files about variables share.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "compat/graph_state.h"
#include "tideflow/compat/variable_scope.h"

namespace tideflow::v1 {

std::shared_ptr<VariableScope>& present_variable_scope();

/// A variable that `graph` owns, of exactly this name. Nothing initialises it, and no collection
/// holds it.
Variable declare_variable(Graph::State& graph, const std::string& name, const TensorSpec& spec,
                          bool trainable);

/// `variable`, but with exactly the name in `options`.
Variable variable_named(const std::function<Tensor()>& initial_value,
                        const GraphVariableOptions& options);

/// A variable that no graph owns takes the value now.
void replace_initial_value(const Variable& variable, const Array& value);

/// State that the library keeps beside a user's variables, such as an optimizer's. It is named by
/// `path`, made unique, and is an ordinary variable outside a graph.
Variable companion_variable(const std::string& path, const std::function<Tensor()>& initial_value);

/// The same for the state of a metric, which needs no initialising.
Variable metric_variable(const std::string& name, const TensorSpec& spec);

}  // namespace tideflow::v1
