#include "tideflow/compat/moving_average.h"

#include <algorithm>

#include "compat/scope_state.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/variables.h"

namespace tideflow::v1::train {
namespace {

using Source = ExponentialMovingAverage::Source;

bool is_same_source(const Source& a, const Source& b) {
  if (a.index() != b.index()) return false;
  if (const auto* variable = std::get_if<Variable>(&a)) return variable->is(std::get<Variable>(b));
  return is_same(std::get<Tensor>(a), std::get<Tensor>(b));
}

Variable new_average(const Source& source, const std::string& name) {
  if (const auto* variable = std::get_if<Variable>(&source)) {
    get_default_graph().add_to_collection(keys::kMovingAverageVariables, Nest::of(*variable));
    return companion_variable(variable->name() + "/" + name, [&] { return variable->value(); });
  }
  const auto& tensor = std::get<Tensor>(source);
  const std::string path = graph_of(tensor) ? name_of(operation_of(tensor)) + "/" : scoped_name("");
  return companion_variable(path + name, [&] { return zeros(tensor.shape(), tensor.dtype()); });
}

}  // namespace

ExponentialMovingAverage::ExponentialMovingAverage(Setting decay,
                                                   std::optional<Setting> num_updates,
                                                   std::string name)
    : decay_(std::move(decay)), num_updates_(std::move(num_updates)), name_(std::move(name)) {}

Operation ExponentialMovingAverage::apply(const std::vector<Source>& sources) {
  std::vector<Nest> arguments;
  for (const Source& source : sources) {
    const auto* variable = std::get_if<Variable>(&source);
    arguments.push_back(variable != nullptr ? Nest::of(*variable) : Nest(std::get<Tensor>(source)));
    const TensorSpec& spec = std::visit([](auto& x) -> auto& { return x.spec(); }, source);
    if (!is_floating(spec.dtype)) fail<DTypeError>(name_, "cannot average {}.", spec);
  }
  const ImplicitGraph implicit(Nest::list(std::move(arguments)));
  for (const Source& source : sources) {
    if (!average(source).defined()) averages_.emplace_back(source, new_average(source, name_));
  }
  return effects_of(
      [&] {
        Tensor decay = cast(decay_(), float32);
        if (num_updates_) {
          const Tensor count = cast((*num_updates_)(), float32);
          decay = minimum(decay, (1 + count) / (10 + count));
        }
        for (const Source& source : sources) {
          const Tensor value = std::visit([](const auto& x) -> Tensor { return x; }, source);
          const Variable mean = average(source);
          tideflow::assign_sub(mean, (mean - value) * cast(1 - decay, value.dtype()));
        }
      },
      name_);
}

Variable ExponentialMovingAverage::average(const Source& source) const {
  const auto found = std::ranges::find_if(
      averages_, [&](const auto& entry) { return is_same_source(entry.first, source); });
  return found == averages_.end() ? Variable() : found->second;
}

std::string ExponentialMovingAverage::average_name(const Variable& variable) const {
  const Variable mean = average(variable);
  return mean.defined() ? mean.name() : variable.name() + "/" + name_;
}

std::map<std::string, Variable> ExponentialMovingAverage::variables_to_restore(
    std::optional<Variables> averaged) const {
  if (!averaged) {
    averaged = trainable_variables();
    std::ranges::copy(variables_in(keys::kMovingAverageVariables), std::back_inserter(*averaged));
  }
  std::map<std::string, Variable> by_key;
  for (const Variable& variable : *averaged) by_key.emplace(average_name(variable), variable);
  for (const Variable& variable : global_variables()) {
    const auto is_it = [&](const Variable& other) { return other.is(variable); };
    if (std::ranges::none_of(*averaged, is_it)) by_key.emplace(variable.name(), variable);
  }
  return by_key;
}

}  // namespace tideflow::v1::train
