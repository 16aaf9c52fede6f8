// An optimizer's options, and what may be changed after it is made.
#include <algorithm>
#include <cmath>
#include <regex>

#include "nn/optimizer_fields.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/nn/optimizer_base.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr const char* kOptimizer = "Optimizer";

void require_finite_rate(const char* name, double value) {
  if (std::isfinite(value) && value >= 0) return;
  fail<ValueError>(kOptimizer, "{} must be finite and not negative, but is {}.", name, value);
}

void check_optimizer_options(const OptimizerOptions& options) {
  require_finite_rate("weight_decay", options.weight_decay.value_or(0));
  int kinds = 0;
  for (const auto& [name, limit] :
       {std::pair{"clipnorm", options.clipnorm}, std::pair{"clipvalue", options.clipvalue},
        std::pair{"global_clipnorm", options.global_clipnorm}}) {
    if (!limit) continue;
    if (!(*limit > 0))
      fail<ValueError>(kOptimizer, "{} must be positive, but is {}.", name, *limit);
    ++kinds;
  }
  if (kinds > 1) {
    fail<ValueError>(kOptimizer, "set only one of clipnorm, clipvalue and global_clipnorm.");
  }
  require_share(kOptimizer, "ema_momentum", options.ema_momentum);
  require_count(kOptimizer, "ema_overwrite_frequency", options.ema_overwrite_frequency.value_or(1));
  if (const std::optional<std::int64_t> steps = options.gradient_accumulation_steps) {
    require_count(kOptimizer, "gradient_accumulation_steps", *steps, /*least=*/2);
  }
}

Variable step_counter(const char* name) {
  return Variable(scalar(0, int64), {.name = name, .trainable = false});
}

}  // namespace

Fields OptimizerOptions::fields() {
  return with_shared_optimizer_fields(
      *this, {required("learning_rate", learning_rate), {"weight_decay", weight_decay}});
}

Optimizer::Optimizer(const OptimizerOptions& options) : options_(options) {
  check_optimizer_options(options);
  const EagerScope eager;
  iterations_ = add("iterations", step_counter("iterations"));
  if (options.gradient_accumulation_steps) {
    accumulated_steps_ = add("accumulated_steps", step_counter("accumulated_steps"));
  }
  use_rate(options.learning_rate);
}

void Optimizer::use_rate(const LearningRate& rate) {
  if (const double* number = rate.number()) {
    require_finite_rate("learning_rate", *number);
    rate_ = Variable(scalar(*number, float32), {.name = "learning_rate", .trainable = false});
    return;
  }
  const Variable* variable = rate.variable();
  if (variable != nullptr && (variable->shape().rank() != 0 || !is_floating(variable->dtype()))) {
    fail<ValueError>(kOptimizer, "learning_rate must be a floating-point scalar, but is {}.",
                     variable->spec());
  }
  rate_ = rate;
}

const Variable& Optimizer::learning_rate() const {
  if (const Variable* variable = rate_.variable()) return *variable;
  fail<StateError>(class_name(),
                   "the learning rate comes from a schedule or a function, so it cannot be set. "
                   "Make the optimizer with a number as its `learning_rate`.");
}

Tensor Optimizer::current_learning_rate() const {
  if (has_learning_rate_variable()) return learning_rate();
  // As in Keras, a schedule counts every call, also those that only accumulate.
  const std::optional<std::int64_t> steps = options_.gradient_accumulation_steps;
  return rate_.at(steps ? iterations_ * *steps + accumulated_steps_ : iterations_.value());
}

void Optimizer::set_learning_rate(const LearningRate& rate) {
  if (const double* number = rate.number()) {
    require_finite_rate("learning_rate", *number);
    return learning_rate().assign(*number);
  }
  use_rate(rate);
  if (!was_traced_) return;
  warn("Steps that were compiled before keep their old learning rate. Compile them again.");
}

Config Optimizer::config() const {
  OptimizerOptions now = options_;
  const EagerScope eager;
  now.learning_rate = has_learning_rate_variable() ? learning_rate().value().item<double>() : rate_;
  return merged(Nest::dict({{"name", to_option(name())}}), config_of(now));
}

std::vector<Member> Optimizer::members() const {
  std::vector<Member> all = Module::members();
  const auto after_iterations = all.begin() + (all.empty() ? 0 : 1);
  if (const Variable* variable = rate_.variable()) {
    all.emplace(after_iterations, "learning_rate", *variable);
  } else if (LearningRateSchedule* schedule = rate_.schedule()) {
    all.emplace(after_iterations, "learning_rate", Ref<Module>(*schedule));
  }
  return all;
}

void Optimizer::exclude_from_weight_decay(const Variables& variables,
                                          const std::vector<std::string>& patterns) {
  constexpr const char* kExclude = "exclude_from_weight_decay";
  if (built()) fail<StateError>(kExclude, "call it before the optimizer is built or takes a step.");
  for (const std::string& pattern : patterns) {
    try {
      [[maybe_unused]] const std::regex checked(pattern);
    } catch (const std::regex_error& error) {
      fail<ValueError>(kExclude, "\"{}\" is no regular expression: {}", pattern, error.what());
    }
  }
  undecayed_.insert(undecayed_.end(), variables.begin(), variables.end());
  undecayed_patterns_.insert(undecayed_patterns_.end(), patterns.begin(), patterns.end());
}

bool Optimizer::has_undecayed_name(const Variable& variable) const {
  const std::string name = variable.name().substr(variable.name().rfind('/') + 1);
  return std::any_of(
      undecayed_patterns_.begin(), undecayed_patterns_.end(),
      [&](const std::string& pattern) { return std::regex_search(name, std::regex(pattern)); });
}

}  // namespace tideflow
