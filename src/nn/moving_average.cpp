#include "tideflow/nn/moving_average.h"

#include <utility>

#include "nn/slots.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr const char* kMovingAverage = "ExponentialMovingAverage";

Tensor present_value(const ExponentialMovingAverageOptions::Number& number) {
  if (const auto* variable = std::get_if<Variable>(&number)) return cast(*variable, float64);
  return scalar(std::get<double>(number), float64);
}

}  // namespace

ExponentialMovingAverage::ExponentialMovingAverage(ExponentialMovingAverageOptions options)
    : Module(options.name), options_(std::move(options)) {
  const EagerScope eager;
  require_share(kMovingAverage, "decay", present_value(options_.decay).item<double>());
  if (const auto count = present_value(options_.num_updates.value_or(0.0)).item<double>();
      !(count >= 0)) {
    fail<ValueError>(kMovingAverage, "num_updates cannot be {}.", count);
  }
  if (options_.zero_debias) {
    warn("`zero_debias` changes nothing: as in TensorFlow, averages start from their variables.");
  }
}

void ExponentialMovingAverage::apply(const Variables& variables) {
  for (const Variable& variable : variables) {
    if (is_floating(variable.dtype())) continue;
    fail<DTypeError>(kMovingAverage, "the variable \"{}\" is {}, but only floats can be averaged.",
                     variable.name(), variable.spec());
  }
  const NameScope scope(name());
  Tensor decay = present_value(options_.decay);
  if (options_.num_updates) {
    const Tensor count = present_value(*options_.num_updates);
    decay = minimum(decay, (1 + count) / (10 + count));
  }
  const Tensor share = 1 - decay;
  for (const Variable& variable : variables) {
    Variable mean = average(variable);
    if (!mean.defined()) {
      const EagerScope eager;
      mean = slot(variable, "average");
      mean.assign(variable);
    }
    const Tensor old = mean;
    mean.assign(old + (variable - old) * cast(share, variable.dtype()));
  }
}

Variable ExponentialMovingAverage::average(const Variable& variable) const {
  return existing_slot(*this, variable, "average");
}

std::vector<std::string> ExponentialMovingAverage::slot_names() const {
  // A named slot that was not saved is restored as zeros. For an average that would be wrong, so
  // once there are any, the name is withheld and a restore reports them as missing.
  if (Module::members().empty()) return {"average"};
  return {};
}

}  // namespace tideflow
