// The arguments of the stock optimizers, and finding one by its name.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "nn/class_table.h"
#include "nn/optimizer_fields.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/nn/adaptive_optimizers.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

void require_rule_constant(std::string_view rule, const char* name, double value) {
  if (std::isfinite(value) && value >= 0) return;
  fail<ValueError>(rule, "{} cannot be {}.", name, value);
}

template <class Options>
void check_adam_options(std::string_view rule, const Options& options) {
  require_rate(rule, "beta_1", options.beta_1);
  require_rate(rule, "beta_2", options.beta_2);
  require_rule_constant(rule, "epsilon", options.epsilon);
}

template <class Rule>
Ref<Optimizer> optimizer_from(const ClassConfig& wanted) {
  typename Rule::Options options;
  std::string name;
  Fields fields = options.fields();
  fields.emplace_back("name", name);
  read_config(wanted.class_name, wanted.config, fields);
  Ref<Optimizer> optimizer = make_ref<Rule>(options);
  optimizer->suggest_name(name);
  return optimizer;
}

}  // namespace

Fields SGDOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"momentum", momentum},
                                              {"nesterov", nesterov},
                                              {"weight_decay", weight_decay}});
}

SGD::SGD(const Options& options) : StockOptimizer(options) {
  require_share("SGD", "momentum", options.momentum);
}

Fields AdamOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"beta_1", beta_1},
                                              {"beta_2", beta_2},
                                              {"epsilon", epsilon},
                                              {"amsgrad", amsgrad},
                                              {"weight_decay", weight_decay}});
}

Adam::Adam(const Options& options) : StockOptimizer(options) {
  check_adam_options("Adam", options);
}

Fields AdamWOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"weight_decay", weight_decay},
                                              {"beta_1", beta_1},
                                              {"beta_2", beta_2},
                                              {"epsilon", epsilon},
                                              {"amsgrad", amsgrad}});
}

AdamW::AdamW(const Options& options)
    : Adam(options_from<AdamOptions>("AdamW", config_of(options))) {}

Fields RMSpropOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"rho", rho},
                                              {"momentum", momentum},
                                              {"epsilon", epsilon},
                                              {"centered", centered},
                                              {"weight_decay", weight_decay}});
}

RMSprop::RMSprop(const Options& options) : StockOptimizer(options) {
  require_share("RMSprop", "rho", options.rho);
  require_share("RMSprop", "momentum", options.momentum);
  require_rule_constant("RMSprop", "epsilon", options.epsilon);
}

Fields AdagradOptions::fields() {
  return with_shared_optimizer_fields(*this,
                                      {{"learning_rate", learning_rate},
                                       {"initial_accumulator_value", initial_accumulator_value},
                                       {"epsilon", epsilon},
                                       {"weight_decay", weight_decay}});
}

Adagrad::Adagrad(const Options& options) : StockOptimizer(options) {
  require_rule_constant("Adagrad", "initial_accumulator_value", options.initial_accumulator_value);
  require_rule_constant("Adagrad", "epsilon", options.epsilon);
}

Fields AdadeltaOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"rho", rho},
                                              {"epsilon", epsilon},
                                              {"weight_decay", weight_decay}});
}

Adadelta::Adadelta(const Options& options) : StockOptimizer(options) {
  require_share("Adadelta", "rho", options.rho);
  require_rule_constant("Adadelta", "epsilon", options.epsilon);
}

Fields AdamaxOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"beta_1", beta_1},
                                              {"beta_2", beta_2},
                                              {"epsilon", epsilon},
                                              {"weight_decay", weight_decay}});
}

Adamax::Adamax(const Options& options) : StockOptimizer(options) {
  check_adam_options("Adamax", options);
}

Fields NadamOptions::fields() {
  return with_shared_optimizer_fields(*this, {{"learning_rate", learning_rate},
                                              {"beta_1", beta_1},
                                              {"beta_2", beta_2},
                                              {"epsilon", epsilon},
                                              {"weight_decay", weight_decay}});
}

Nadam::Nadam(const Options& options) : StockOptimizer(options) {
  check_adam_options("Nadam", options);
  const EagerScope eager;
  momentum_product_ =
      add("momentum_product",
          Variable(scalar(1, float64), {.name = "momentum_product", .trainable = false}));
}

Ref<Optimizer> make_optimizer(const std::string& name, const Config& config) {
  std::string lower = name;
  std::transform(name.begin(), name.end(), lower.begin(),
                 [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return make_from_table<Ref<Optimizer>>("optimizer", {lower, config},
                                         {{"sgd", optimizer_from<SGD>},
                                          {"adam", optimizer_from<Adam>},
                                          {"adamw", optimizer_from<AdamW>},
                                          {"rmsprop", optimizer_from<RMSprop>},
                                          {"adagrad", optimizer_from<Adagrad>},
                                          {"adadelta", optimizer_from<Adadelta>},
                                          {"adamax", optimizer_from<Adamax>},
                                          {"nadam", optimizer_from<Nadam>}});
}

}  // namespace tideflow
