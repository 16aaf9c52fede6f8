// What all optimizers do around their rule: checking, clipping, decaying, averaging and counting.
#include "tideflow/nn/optimizer_base.h"

#include <algorithm>
#include <mutex>

#include "distribute/collectives.h"
#include "distribute/gradients.h"
#include "nn/assign_all.h"
#include "nn/gradient_term.h"
#include "nn/slots.h"
#include "ops/gradient_ops.h"
#include "runtime/apply.h"
#include "runtime/replica.h"
#include "runtime/variable_state.h"
#include "tideflow/control/branches.h"
#include "tideflow/nn/constraints.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr std::string_view kApply = "apply_gradients";

/// Federated clients share an optimizer, and in eager code may all be the first to use it.
std::recursive_mutex& bookkeeping_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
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

std::vector<std::string> Optimizer::slot_names() const {
  std::vector<std::string> names;
  if (options_.use_ema) names.emplace_back("average");
  if (options_.gradient_accumulation_steps) names.emplace_back("gradient_accumulator");
  for (std::string& name : rule_slots()) names.push_back(std::move(name));
  return names;
}

void Optimizer::set_weights(const Tensors& values) const {
  const Variables all = variables();
  if (values.size() != all.size()) {
    fail<ValueError>("set_weights",
                     "the optimizer has {} variables, but there are {} values. Call `build` first.",
                     all.size(), values.size());
  }
  assign_all(all, values);
}

void Optimizer::build(const Variables& variables) {
  for (const Variable& variable : variables) require_learnable(variable);
  const std::vector<std::string> names = slot_names();
  for (const Variable& variable : variables) {
    if (contains(trained_, variable)) continue;
    // It may join late, as when a layer is thawed, and its average must not start from zero.
    if (options_.use_ema && !existing_slot(*this, variable, "average").defined()) {
      const EagerScope eager;
      slot(variable, "average").assign(variable);
    }
    for (const std::string& name : names) slot(variable, name);
    if (!contains(undecayed_, variable) && has_undecayed_name(variable)) {
      undecayed_.push_back(variable);
    }
    variable.state()->is_optimized = true;
    trained_.push_back(variable);
  }
}

void Optimizer::apply_gradients(const Tensors& gradients, const Variables& variables) {
  std::unique_lock lock(bookkeeping_mutex(), std::defer_lock);
  if (graph::VariableView::present() != nullptr) lock.lock();
  std::vector<Update> updates = checked_updates(gradients, variables);
  const NameScope scope(name());
  if (!executing_eagerly()) was_traced_ = true;
  {
    const OutsideReplica once;
    prepare(variables);
  }
  lock = {};
  complete_gradients(updates);
  Tensor updates_made = 1;
  if (options_.gradient_accumulation_steps) {
    updates_made = cast(accumulate(updates), int64);
  } else {
    descend(updates);
  }
  if (options_.use_ema) update_averages();
  for (const Update& entry : updates) {
    if (const Constraint constraint = constraint_of(entry.variable)) {
      entry.variable.assign(constraint(entry.variable));
    }
  }
  iterations_.assign(iterations_ + updates_made);
}

void Optimizer::complete_gradients(std::vector<Update>& updates) {
  if (distribute::is_replicated()) {
    Tensors gradients;
    Variables variables;
    for (const Update& entry : updates) {
      gradients.push_back(entry.gradient);
      variables.push_back(entry.variable);
    }
    gradients = distribute::summed_gradients(std::move(gradients), variables);
    for (std::size_t i = 0; i < updates.size(); ++i) updates[i].gradient = gradients[i];
  }
  if (const GradientTerm& term = gradient_term()) {
    for (Update& entry : updates) entry.gradient = entry.gradient + term(entry.variable);
  }
}

void Optimizer::descend(std::vector<Update> updates) {
  const Tensor any_rate = current_learning_rate();
  clip(updates);
  before_update();
  for (const DType dtype : {float32, float64}) {
    std::vector<Update> alike = updates;
    std::erase_if(alike, [&](const Update& entry) { return entry.variable.dtype() != dtype; });
    if (alike.empty()) continue;
    const Tensor rate = cast(any_rate, dtype);
    if (options_.weight_decay.value_or(0) > 0) {
      // Not a product with 1 - decay, which float32 would round to 1 for a small decay.
      const Tensor decay = rate * *options_.weight_decay;
      for (const Update& entry : alike) {
        if (contains(undecayed_, entry.variable)) continue;
        const Tensor value = entry.variable;
        entry.variable.assign(value - value * decay);
      }
    }
    update(alike, rate);
  }
}

Tensor Optimizer::accumulate(const std::vector<Update>& updates) {
  const std::int64_t steps = options_.gradient_accumulation_steps.value_or(1);
  for (const auto& [variable, gradient] : updates) {
    const Variable sum = slot(variable, "gradient_accumulator");
    sum.assign(sum + gradient);
  }
  const auto descend_by_means = [&] {
    std::vector<Update> means = updates;
    for (Update& entry : means)
      entry.gradient = slot(entry.variable, "gradient_accumulator") / steps;
    descend(std::move(means));
    for (const Variable& variable : trained_) {
      slot(variable, "gradient_accumulator").assign(zeros(variable.shape(), variable.dtype()));
    }
  };
  Tensor is_time = equal(accumulated_steps_, steps - 1);
  cond(is_time, descend_by_means, [] {});
  accumulated_steps_.assign(floormod(accumulated_steps_ + 1, steps));
  return is_time;
}

void Optimizer::update_averages() {
  const Tensor is_started = not_equal(iterations_, 0);
  for (const Variable& variable : trained_) {
    const Variable average = slot(variable, "average");
    const Tensor momentum = cast(is_started, variable.dtype()) * options_.ema_momentum;
    average.assign(momentum * average + (1 - momentum) * variable);
    if (const std::optional<std::int64_t> frequency = options_.ema_overwrite_frequency) {
      variable.assign(where(equal(floormod(iterations_ + 1, *frequency), 0), average, variable));
    }
  }
}

void Optimizer::finalize_variable_values(const Variables& variables) {
  if (!options_.use_ema) return;
  for (const Variable& variable : variables) {
    const Variable average = existing_slot(*this, variable, "average");
    if (average.defined()) variable.assign(where(equal(iterations_, 0), variable, average));
  }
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
    } else if (!contains(reported_, variable)) {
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
