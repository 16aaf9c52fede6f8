#include <fmt/format.h>

#include <algorithm>

#include "compat/late.h"
#include "compat/scope_state.h"
#include "ops/gradient_ops.h"
#include "runtime/apply.h"
#include "tideflow/compat/gradients.h"
#include "tideflow/compat/operations.h"
#include "tideflow/compat/optimizers.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/segments.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"

namespace tideflow::v1::train {
namespace {

Tensor as_dtype(const Tensor& number, DType dtype) { return cast(number.adapted_to(dtype), dtype); }

/// `state` is a variable and then its slots.
void update_state(const Optimizer::Rule& rule, const Variables& state, const Tensor& gradient,
                  Tensors numbers) {
  const Variable& weight = state.front();
  if (gradient.dtype() != weight.dtype() || !gradient.shape().is_compatible_with(weight.shape())) {
    fail<ValueError>("apply_gradients", "the gradient of \"{}\", which is {}, is {}.",
                     weight.name(), weight.spec(), gradient.spec());
  }
  for (Tensor& number : numbers) number = as_dtype(number, weight.dtype());
  if (const std::optional<SparseRows> sparse = gradient.sparse_rows(); sparse && rule.is_lazy) {
    const Unique rows = unique(sparse->indices);
    Tensors values;
    for (const Variable& part : state) values.push_back(gather(part, rows.values));
    rule.update(values, unsorted_segment_sum(sparse->values, rows.indices, dim(rows.values, 0)),
                numbers);
    for (std::size_t i = 0; i < state.size(); ++i) scatter_update(state[i], rows.values, values[i]);
  } else {
    Tensors values(state.begin(), state.end());
    rule.update(values, gradient, numbers);
    for (std::size_t i = 0; i < state.size(); ++i) state[i].assign(values[i]);
  }
  if (const Constraint constraint = constraint_of(weight)) weight.assign(constraint(weight));
}

}  // namespace

struct Optimizer::State {
  /// The variable, and then its slots.
  const Variables& state_of(const Variable& variable) {
    if (const Variables* found = find(variable)) return *found;
    const std::string& scope = get_variable_scope()->name;
    const std::string path =
        fmt::format("{}{}{}/{}", scope, scope.empty() ? "" : "/", variable.name(), rule->name);
    Variables made = {variable};
    for (const Rule::Slot& slot : rule->slots) {
      made.push_back(companion_variable(
          path, [&] { return fill(variable.shape(), scalar(slot.initial, variable.dtype())); }));
    }
    return states.emplace_back(std::move(made));
  }

  const Variables* find(const Variable& variable) const {
    const auto found = std::ranges::find_if(states, [&](auto& x) { return x[0].is(variable); });
    return found == states.end() ? nullptr : &*found;
  }

  void make_powers(const Tensors& settings) {
    const bool are_of_this_graph =
        !powers.empty() && (graph_of(powers[0]) == get_default_graph() || !is_inside_graph());
    if (are_of_this_graph) return;
    powers.clear();
    for (const auto& [name, setting] : rule->powers) {
      const Tensor& base = settings[setting];
      powers.push_back(
          companion_variable(scoped_name(name), [&] { return as_dtype(base, float32); }));
    }
  }

  std::shared_ptr<const Rule> rule;
  std::vector<Variables> states;
  Variables powers;
};

Optimizer::Optimizer(Rule rule) : state_(std::make_shared<State>()) {
  state_->rule = std::make_shared<const Rule>(std::move(rule));
}

GradientsAndVariables Optimizer::compute_gradients(const Tensor& loss,
                                                   const std::optional<Variables>& var_list,
                                                   const Tensor& grad_loss) {
  const ImplicitGraph implicit(loss);
  const Variables variables = var_list ? *var_list : trainable_variables();
  if (variables.empty()) fail<ValueError>("minimize", "there are no variables to optimize.");
  const Tensors found = gradients({loss}, {variables.begin(), variables.end()}, {{grad_loss}});
  GradientsAndVariables pairs;
  for (const Variable& variable : variables) pairs.emplace_back(found[pairs.size()], variable);
  return pairs;
}

Operation Optimizer::apply_gradients(const GradientsAndVariables& pairs,
                                     const Variable& global_step, const std::string& name) const {
  Tensors inputs;
  std::vector<Nest> arguments;
  std::vector<std::string> names;
  for (const auto& [gradient, variable] : pairs) {
    names.push_back(variable.name());
    if (!gradient.defined()) continue;
    inputs.push_back(gradient.adapted_to(variable.dtype()));
    arguments.push_back(Nest::list({gradient, Nest::of(variable)}));
  }
  if (inputs.empty()) {
    fail<ValueError>("apply_gradients",
                     "no variable has a gradient, so the loss depends on none of [{}] through ops "
                     "that have one.",
                     fmt::join(names, ", "));
  }
  const ImplicitGraph implicit(Nest::list(std::move(arguments)));
  Tensors settings;
  for (const Setting& setting : state_->rule->settings) settings.push_back(setting());
  state_->make_powers(settings);
  std::vector<Variables> states;
  for (const auto& [gradient, variable] : pairs) {
    if (gradient.defined()) states.push_back(state_->state_of(variable));
  }
  // A graph would make float32 of a literal.
  for (const Tensor& x : settings) inputs.push_back(x.adapted_to(states[0][0].dtype()));

  // Late code sees only tensors, so the rows of a sparse gradient go as their values and indices.
  std::vector<std::optional<std::size_t>> indices_at(states.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    const std::optional<SparseRows> rows = inputs[i].sparse_rows();
    if (!rows || !state_->rule->is_lazy) continue;
    inputs[i] = rows->values;
    indices_at[i] = inputs.size();
    inputs.push_back(rows->indices);
  }

  const auto step = [rule = state_->rule, powers = state_->powers, states, indices_at,
                     global_step](Tensors given) {
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (indices_at[i])
        given[i] = sparse_from_rows(given[*indices_at[i]], given[i], states[i][0].shape());
    }
    const auto first_setting = given.begin() + std::ssize(states);
    Tensors numbers(first_setting, first_setting + std::ssize(rule->settings));
    numbers.insert(numbers.end(), powers.begin(), powers.end());
    for (std::size_t i = 0; i < states.size(); ++i)
      update_state(*rule, states[i], given[i], numbers);
    for (std::size_t i = 0; i < powers.size(); ++i) {
      powers[i].assign(powers[i] * as_dtype(numbers[rule->powers[i].second], float32));
    }
    if (global_step.defined()) tideflow::assign_add(global_step, 1);
  };
  Operation operation = late_effect(name.empty() ? this->name() : name, step, inputs);
  if (is_building_graph()) get_default_graph().add_to_collection(keys::kTrainOp, operation);
  return operation;
}

Operation Optimizer::minimize(const Tensor& loss, const MinimizeOptions& options) const {
  return apply_gradients(compute_gradients(loss, options.var_list, options.grad_loss),
                         options.global_step, options.name);
}

const std::string& Optimizer::name() const { return state_->rule->name; }

std::vector<std::string> Optimizer::slot_names() const {
  std::vector<std::string> names;
  for (const Rule::Slot& slot : state_->rule->slots) names.push_back(slot.name);
  std::ranges::sort(names);
  return names;
}

Variable Optimizer::slot(const Variable& variable, std::string_view name) const {
  const std::vector<Rule::Slot>& slots = state_->rule->slots;
  const auto slot = std::ranges::find(slots, name, &Rule::Slot::name);
  const Variables* state = state_->find(variable);
  return state == nullptr || slot == slots.end() ? Variable()
                                                 : (*state)[1 + (slot - slots.begin())];
}

Variables Optimizer::variables() const {
  Variables all = state_->powers;
  for (const Variables& state : state_->states)
    all.insert(all.end(), state.begin() + 1, state.end());
  std::ranges::sort(all, {}, [](const Variable& x) { return x.name() + ":0"; });
  return all;
}

}  // namespace tideflow::v1::train
