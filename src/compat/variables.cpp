#include "tideflow/compat/variables.h"

#include <algorithm>
#include <utility>

#include "compat/late.h"
#include "compat/scope_state.h"
#include "compat/session_state.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/host.h"
#include "tideflow/ops/variables.h"

namespace tideflow::v1 {
namespace {

Nest as_arguments(const Variables& variables) {
  std::vector<Nest> items;
  for (const Variable& variable : variables) items.push_back(Nest::of(variable));
  return Nest::list(std::move(items));
}

/// Empty notes for a variable that no graph owns.
VariableNotes notes_of(const Variable& variable) {
  const std::optional<Graph> graph = graph_of(variable);
  return graph ? *graph->state().notes(variable) : VariableNotes{variable};
}

Variables uninitialized_among(Variables variables, std::string_view op) {
  const Session::State& session = PresentRun::required(op).session;
  std::erase_if(variables, [&](const Variable& variable) {
    return session.is_initialized(variable) || notes_of(variable).starts_itself;
  });
  return variables;
}

}  // namespace

Variable declare_variable(Graph::State& graph, const std::string& name, const TensorSpec& spec,
                          bool trainable) {
  const Override unscoped(thread_state().scope, graph::Scope());
  Variable variable([&] { return zeros(spec.shape, spec.dtype); }, {name, trainable});
  variable.state()->graph = graph.weak_from_this();
  const auto held = graph.lock();
  graph.variables.emplace(variable.state().get(), VariableNotes{variable});
  return variable;
}

Variable variable_named(const std::function<Tensor()>& initial_value,
                        const GraphVariableOptions& options) {
  Graph::State& graph = Graph::State::current();
  const AtTopOf top(graph);
  const Override inside(thread_state().scope, std::make_shared<const std::string>(options.name));
  const Tensor value = without_literal(initial_value());
  if (!value.shape().is_known() || has_open_rank(value)) {
    fail<ShapeError>("Variable", "its initial value must have a known shape, but is {}.",
                     has_open_rank(value) ? "of any rank" : to_string(value.spec()));
  }
  Variable variable = declare_variable(graph, options.name, value.spec(), options.trainable);
  VariableNotes notes{variable, variable.value(), graph.adopt(value),
                      effects_of([&] { variable.assign(value); }, "Assign")};
  graph.give_name(notes.snapshot.impl().value, options.name);

  std::vector<std::string> collections =
      options.collections.value_or(std::vector{std::string(keys::kGlobalVariables)});
  if (options.trainable && std::ranges::count(collections, keys::kTrainableVariables) == 0) {
    collections.emplace_back(keys::kTrainableVariables);
  }
  const auto held = graph.lock();
  graph.variables.at(variable.state().get()) = std::move(notes);
  for (const std::string& key : collections) graph.collections[key].push_back(Nest::of(variable));
  return variable;
}

Variable variable_made_by(const std::function<Tensor()>& initial_value,
                          const GraphVariableOptions& options) {
  const ImplicitGraph implicit;
  if (!is_inside_graph()) {
    return Variable(initial_value, {options.name, options.trainable});
  }
  GraphVariableOptions exact = options;
  exact.name = Graph::State::current().unique_name(scoped_name(options.name));
  return variable_named(initial_value, exact);
}

Variable variable(const Tensor& initial_value, const GraphVariableOptions& options) {
  const ImplicitGraph implicit(if_symbolic(initial_value));
  Trace* trace = thread_state().destination.trace;
  // What a loop's body computed is out of the initialiser's reach.
  const bool is_inner = trace != nullptr && !graph_of(initial_value);
  Tensor value = is_inner ? trace->evaluate_now(initial_value) : initial_value;
  return variable_made_by([&] { return value; }, options);
}

void replace_initial_value(const Variable& variable, const Array& value) {
  const std::optional<Graph> owner = graph_of(variable);
  if (!owner) return variable.state()->store(value);
  Graph::State& graph = owner->state();
  const AtTopOf top(graph);
  const Tensor initial = graph.adopt(Tensor(value));
  const Operation initializer = effects_of([&] { variable.assign(initial); }, "");
  const auto held = graph.lock();
  VariableNotes& notes = graph.variables.at(variable.state().get());
  notes.initial_value = initial;
  notes.initializer = initializer;
}

Variable companion_variable(const std::string& path, const std::function<Tensor()>& initial_value) {
  const Override unscoped(thread_state().scope, graph::Scope());
  if (!is_inside_graph()) return Variable(initial_value, {path, false});
  return variable_made_by(initial_value, {.name = path, .trainable = false});
}

Variable metric_variable(const std::string& name, const TensorSpec& spec) {
  Variable made =
      variable_made_by([&] { return zeros(spec.shape, spec.dtype); },
                       {.name = name,
                        .trainable = false,
                        .collections = std::vector{std::string(keys::kLocalVariables),
                                                   std::string(keys::kMetricVariables)}});
  if (const std::optional<Graph> graph = graph_of(made)) {
    const auto held = graph->state().lock();
    graph->state().variables.at(made.state().get()).starts_itself = true;
  }
  return made;
}

Operation initializer_of(const Variable& variable) {
  const Operation initializer = notes_of(variable).initializer;
  return initializer.defined() ? initializer : no_op("");
}

Tensor initial_value_of(const Variable& variable) {
  const Tensor value = notes_of(variable).initial_value;
  return value.defined() ? value : variable.value();
}

Tensor snapshot_of(const Variable& variable) {
  Tensor snapshot = notes_of(variable).snapshot;
  if (snapshot.defined()) return snapshot;
  const ImplicitGraph implicit;
  const Override unscoped(thread_state().scope, graph::Scope());
  return named(variable.value(), variable.name() + "/");
}

Variables variables_in(std::string_view key, const std::string& scope) {
  Variables variables;
  for (const Nest& item : get_default_graph().collection(key, scope)) {
    if (const auto* variable = std::get_if<Variable>(&item.static_value())) {
      variables.push_back(*variable);
    }
  }
  return variables;
}

Operation variables_initializer(const Variables& variables, std::string_view name) {
  Tensors initializers;
  for (const Variable& variable : variables) {
    if (Operation own = notes_of(variable).initializer; own.defined()) initializers.push_back(own);
  }
  return group(initializers, name);
}

Tensor is_variable_initialized(const Variable& variable) {
  constexpr std::string_view kOp = "is_variable_initialized";
  if (!graph_of(variable)) return Tensor(scalar_array(true));
  const ImplicitGraph implicit(Nest::of(variable));
  const auto ask = [=](const Tensors& /*none*/) {
    return Tensors{uninitialized_among({variable}, kOp).empty()};
  };
  return host_function(std::string(kOp), ask, {}, {{{}, boolean}})[0];
}

Tensor report_uninitialized_variables(const Variables& variables) {
  constexpr std::string_view kOp = "report_uninitialized_variables";
  const ImplicitGraph implicit(as_arguments(variables));
  const auto ask = [=](const Tensors& /*none*/) {
    std::vector<std::string> names;
    for (const Variable& variable : uninitialized_among(variables, kOp)) {
      names.push_back(variable.name());
    }
    return Tensors{constant(names)};
  };
  return host_function(std::string(kOp), ask, {}, {{{kUnknown}, DType::string}})[0];
}

Tensor after_update(const Variable& variable, const Tensors& operands,
                    const std::function<void(const Tensors&)>& change, std::string_view name) {
  const ImplicitGraph implicit(Nest::list({Nest::of(variable), operands}));
  const Tensor value = with_effects([&] {
    if (std::ranges::any_of(operands, has_open_rank)) {
      late_effect("", change, operands);
    } else {
      change(operands);
    }
    return variable.value();
  });
  return named(value, name);
}

Tensor assign(const Variable& variable, const Tensor& value) {
  return after_update(variable, {value}, [=](const Tensors& x) { variable.assign(x[0]); });
}

Tensor assign_add(const Variable& variable, const Tensor& delta) {
  return after_update(variable, {delta},
                      [=](const Tensors& x) { tideflow::assign_add(variable, x[0]); });
}

Tensor assign_sub(const Variable& variable, const Tensor& delta) {
  return after_update(variable, {delta},
                      [=](const Tensors& x) { tideflow::assign_sub(variable, x[0]); });
}

Variable get_global_step() {
  Variables found = variables_in(keys::kGlobalStep);
  if (found.empty()) found = global_variables("global_step:0$");
  return found.empty() ? Variable() : found.front();
}

Variable get_or_create_global_step() {
  if (Variable step = get_global_step(); step.defined()) return step;
  const Override unscoped(thread_state().scope, graph::Scope());
  Variable step = variable_made_by([] { return zeros({}, int64); }, {"global_step", false});
  get_default_graph().add_to_collection(keys::kGlobalStep, Nest::of(step));
  return step;
}

}  // namespace tideflow::v1
