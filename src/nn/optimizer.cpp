// What all optimizers do around their rule: checking, clipping, decaying and counting.
#include "tideflow/nn/optimizer.h"

#include <algorithm>
#include <cmath>

#include "ops/gradient_ops.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr std::string_view kApply = "apply_gradients";

void check_options(const OptimizerOptions& options) {
  for (const auto& [name, value] : {std::pair{"learning_rate", options.learning_rate},
                                    std::pair{"weight_decay", options.weight_decay.value_or(0)}}) {
    if (std::isfinite(value) && value >= 0) continue;
    fail<ValueError>("Optimizer", "{} must be finite and not negative, but is {}.", name, value);
  }
  int kinds = 0;
  for (const auto& [name, limit] :
       {std::pair{"clipnorm", options.clipnorm}, std::pair{"clipvalue", options.clipvalue},
        std::pair{"global_clipnorm", options.global_clipnorm}}) {
    if (!limit) continue;
    if (!(*limit > 0))
      fail<ValueError>("Optimizer", "{} must be positive, but is {}.", name, *limit);
    ++kinds;
  }
  if (kinds > 1) {
    fail<ValueError>("Optimizer", "set only one of clipnorm, clipvalue and global_clipnorm.");
  }
}

void require_learnable(const Variable& variable) {
  if (is_floating(variable.dtype())) return;
  fail<DTypeError>(kApply, "the variable \"{}\" is {}, but only floats can be trained.",
                   variable.name(), variable.spec());
}

/// `gradient` with exactly the variable's spec, so that no update broadcasts or fails half way.
Tensor fitted(const Tensor& gradient, const Variable& variable) {
  require_learnable(variable);
  if (gradient.spec() == variable.spec()) return gradient;
  const Tensor adapted = gradient.adapted_to(variable.dtype());
  if (!adapted.shape().is_compatible_with(variable.shape())) {
    fail<ShapeError>(kApply, "the gradient for \"{}\" is {}, but the variable is {}.",
                     variable.name(), gradient.spec(), variable.spec());
  }
  if (!is_floating(adapted.dtype())) {
    fail<DTypeError>(kApply, "the gradient for \"{}\" is {}, but must be floating-point.",
                     variable.name(), gradient.spec());
  }
  return ensure_shape(cast(adapted, variable.dtype()), variable.shape());
}

Tensor clip_elements(const Tensor& gradient, double limit) {
  const std::optional<SparseRows> rows = gradient.sparse_rows();
  if (!rows) return clip_by_value(gradient, -limit, limit);
  return sparse_from_rows(rows->indices, clip_by_value(rows->values, -limit, limit),
                          dims(gradient));
}

/// The gradients may differ in dtype, and their norm is then taken in float64.
Tensors clip_together(Tensors gradients, double limit) {
  const auto differs = [&](const Tensor& other) { return other.dtype() != gradients[0].dtype(); };
  if (std::none_of(gradients.begin(), gradients.end(), differs)) {
    return clip_by_global_norm(gradients, limit).tensors;
  }
  Tensors norms;
  for (const Tensor& gradient : gradients) norms.push_back(cast(global_norm({gradient}), float64));
  const Tensor total = global_norm(norms);
  for (Tensor& gradient : gradients) {
    gradient = clip_by_global_norm({gradient}, limit, cast(total, gradient.dtype())).tensors[0];
  }
  return gradients;
}

}  // namespace

Optimizer::Optimizer(const OptimizerOptions& options) : options_(options) {
  check_options(options);
  const EagerScope eager;
  iterations_ =
      add("iterations", Variable(scalar(0, int64), {.name = "iterations", .trainable = false}));
  learning_rate_ = add("learning_rate", Variable(scalar(options.learning_rate, float32),
                                                 {.name = "learning_rate", .trainable = false}));
}

void Optimizer::build(const Variables& variables) {
  for (const Variable& variable : variables) require_learnable(variable);
  const std::vector<std::string> names = slot_names();
  for (const Variable& variable : variables) {
    for (const std::string& name : names) slot(variable, name);
  }
}

void Optimizer::apply_gradients(const Tensors& gradients, const Variables& variables) {
  std::vector<Update> updates = checked_updates(gradients, variables);
  const NameScope scope(name());
  build(variables);
  clip(updates);
  for (const DType dtype : {float32, float64}) {
    std::vector<Update> alike = updates;
    std::erase_if(alike, [&](const Update& entry) { return entry.variable.dtype() != dtype; });
    if (alike.empty()) continue;
    const Tensor rate = cast(learning_rate_, dtype);
    if (options_.weight_decay.value_or(0) > 0) {
      // Not a product with 1 - decay, which float32 would round to 1 for a small decay.
      const Tensor decay = rate * *options_.weight_decay;
      for (const Update& entry : alike) {
        const Tensor value = entry.variable;
        entry.variable.assign(value - value * decay);
      }
    }
    update(alike, rate);
  }
  iterations_.assign(iterations_ + 1);
}

void Optimizer::minimize(const Tensor& loss, const Variables& variables, GradientTape& tape) {
  apply_gradients(tape.gradient(loss, variables), variables);
}

std::vector<Optimizer::Update> Optimizer::checked_updates(const Tensors& gradients,
                                                          const Variables& variables) {
  if (gradients.size() != variables.size()) {
    fail<ValueError>(kApply, "there are {} gradients for {} variables.", gradients.size(),
                     variables.size());
  }
  if (variables.empty()) {
    fail<ValueError>(kApply,
                     "there are no variables to train. Layers create theirs at the first call, so "
                     "list them after it.");
  }
  std::vector<Update> updates;
  Variables unreported;
  std::string names;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    if (gradients[i].defined()) {
      updates.push_back({variable, fitted(gradients[i], variable)});
    } else if (std::none_of(reported_.begin(), reported_.end(),
                            [&](const Variable& reported) { return reported.is(variable); })) {
      unreported.push_back(variable);
      names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", variable.name());
    }
  }
  if (updates.empty()) {
    fail<ValueError>(kApply,
                     "no variable has a gradient, from \"{}\" on. Compute the loss from them while "
                     "the tape records.",
                     variables.front().name());
  }
  if (!unreported.empty()) {
    reported_.insert(reported_.end(), unreported.begin(), unreported.end());
    warn(
        fmt::format("These variables get no gradient, and are not trained: {}. Check that the "
                    "loss depends on them.",
                    names));
  }
  return updates;
}

void Optimizer::clip(std::vector<Update>& updates) const {
  if (options_.global_clipnorm) {
    Tensors gradients;
    for (const Update& entry : updates) gradients.push_back(entry.gradient);
    gradients = clip_together(std::move(gradients), *options_.global_clipnorm);
    for (std::size_t i = 0; i < updates.size(); ++i) updates[i].gradient = gradients[i];
    return;
  }
  for (Update& entry : updates) {
    if (options_.clipnorm) entry.gradient = clip_by_norm(entry.gradient, *options_.clipnorm);
    if (options_.clipvalue) entry.gradient = clip_elements(entry.gradient, *options_.clipvalue);
  }
}

}  // namespace tideflow
