// Each rule is plain elementwise arithmetic, which the compiler turns into one pass per variable.
#include "runtime/apply.h"
#include "tideflow/nn/adaptive_optimizers.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/variables.h"

namespace tideflow {
namespace {

/// Assigns `value` and passes it on, which saves reading the variable again.
Tensor assigned(const Variable& variable, Tensor value) {
  variable.assign(value);
  return value;
}

/// Moves `average` by this fraction of the way to `sample`.
Tensor move_towards(const Variable& average, const Tensor& sample, double fraction) {
  const Tensor old = average;
  return assigned(average, old + (sample - old) * fraction);
}

Tensor nadam_momentum(double beta_1, const Tensor& step) {
  return beta_1 * (1 - 0.5 * pow(0.96, cast(step, float64)));
}

}  // namespace

std::vector<std::string> SGD::rule_slots() const {
  if (options().momentum == 0) return {};
  return {"momentum"};
}

void SGD::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Options& o = options();
  for (const auto& [variable, gradient] : updates) {
    if (o.momentum != 0) {
      const Variable momentum = slot(variable, "momentum");
      const Tensor step = gradient * learning_rate;
      const Tensor m = assigned(momentum, momentum * o.momentum - step);
      variable.assign(variable + (o.nesterov ? m * o.momentum - step : m));
    } else if (const std::optional<SparseRows> rows = gradient.sparse_rows()) {
      scatter_sub(variable, rows->indices, rows->values * learning_rate);
    } else {
      variable.assign(variable - gradient * learning_rate);
    }
  }
}

std::vector<std::string> Adam::rule_slots() const {
  if (options().amsgrad) return {"momentum", "velocity", "velocity_hat"};
  return {"momentum", "velocity"};
}

void Adam::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Options& o = options();
  const Tensor step = cast(iterations() + 1, learning_rate.dtype());
  const Tensor rate = learning_rate * sqrt(1 - pow(o.beta_2, step)) / (1 - pow(o.beta_1, step));
  for (const auto& [variable, gradient] : updates) {
    const Tensor m = move_towards(slot(variable, "momentum"), gradient, 1 - o.beta_1);
    Tensor v = move_towards(slot(variable, "velocity"), square(gradient), 1 - o.beta_2);
    if (o.amsgrad) {
      const Variable largest = slot(variable, "velocity_hat");
      v = assigned(largest, maximum(largest, v));
    }
    variable.assign(variable - m * rate / (sqrt(v) + o.epsilon));
  }
}

std::vector<std::string> RMSprop::rule_slots() const {
  std::vector<std::string> names{"velocity"};
  if (options().momentum > 0) names.emplace_back("momentum");
  if (options().centered) names.emplace_back("average_gradient");
  return names;
}

void RMSprop::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Options& o = options();
  for (const auto& [variable, gradient] : updates) {
    Tensor v = move_towards(slot(variable, "velocity"), square(gradient), 1 - o.rho);
    if (o.centered) {
      const Tensor mean = move_towards(slot(variable, "average_gradient"), gradient, 1 - o.rho);
      // Rounding can take the variance of a steady gradient below zero.
      v = maximum(v - square(mean), 0);
    }
    Tensor step = learning_rate * gradient / sqrt(v + o.epsilon);
    if (o.momentum > 0) {
      const Variable momentum = slot(variable, "momentum");
      step = assigned(momentum, momentum * o.momentum + step);
    }
    variable.assign(variable - step);
  }
}

std::vector<std::string> Adagrad::rule_slots() const { return {"accumulator"}; }

void Adagrad::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  // The initial value is added here, so that the slot starts as zeros like any other.
  const double least = options().initial_accumulator_value + options().epsilon;
  for (const auto& [variable, gradient] : updates) {
    const Variable sum = slot(variable, "accumulator");
    if (const std::optional<SparseRows> rows = gradient.sparse_rows()) {
      scatter_add(sum, rows->indices, square(rows->values));
      const Tensor scale = sqrt(gather(sum, rows->indices) + least);
      scatter_sub(variable, rows->indices, learning_rate * rows->values / scale);
    } else {
      const Tensor scale = sqrt(assigned(sum, sum + square(gradient)) + least);
      variable.assign(variable - learning_rate * gradient / scale);
    }
  }
}

std::vector<std::string> Adadelta::rule_slots() const {
  return {"accumulated_grad", "accumulated_delta_var"};
}

void Adadelta::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Options& o = options();
  for (const auto& [variable, gradient] : updates) {
    const Variable past_steps = slot(variable, "accumulated_delta_var");
    const Tensor v = move_towards(slot(variable, "accumulated_grad"), square(gradient), 1 - o.rho);
    const Tensor step = sqrt(past_steps + o.epsilon) * gradient / sqrt(v + o.epsilon);
    move_towards(past_steps, square(step), 1 - o.rho);
    variable.assign(variable - learning_rate * step);
  }
}

std::vector<std::string> Adamax::rule_slots() const { return {"momentum", "norm"}; }

void Adamax::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Options& o = options();
  const Tensor step = cast(iterations() + 1, learning_rate.dtype());
  const Tensor rate = learning_rate / (1 - pow(o.beta_1, step));
  for (const auto& [variable, gradient] : updates) {
    const Variable norm = slot(variable, "norm");
    const Tensor m = move_towards(slot(variable, "momentum"), gradient, 1 - o.beta_1);
    const Tensor largest = assigned(norm, maximum(norm * o.beta_2, abs(gradient)));
    variable.assign(variable - m * rate / (largest + o.epsilon));
  }
}

std::vector<std::string> Nadam::rule_slots() const { return {"momentum", "velocity"}; }

void Nadam::before_update() {
  // A federated client starts afresh by zeroing the slots and the count.
  const Tensor so_far = where(equal(iterations(), 0), 1, momentum_product_);
  momentum_product_.assign(so_far * nadam_momentum(options().beta_1, iterations() + 1));
}

void Nadam::update(const std::vector<Update>& updates, const Tensor& learning_rate) {
  const Options& o = options();
  const DType dtype = learning_rate.dtype();
  const Tensor step = iterations() + 1;
  const Tensor product = momentum_product_;
  const Tensor now = nadam_momentum(o.beta_1, step);
  const Tensor next = nadam_momentum(o.beta_1, step + 1);
  const Tensor average_rate = learning_rate * cast(next / (1 - product * next), dtype);
  const Tensor gradient_rate = learning_rate * cast((1 - now) / (1 - product), dtype);
  const Tensor correction = 1 / (1 - pow(o.beta_2, cast(step, dtype)));
  for (const auto& [variable, gradient] : updates) {
    const Tensor m = move_towards(slot(variable, "momentum"), gradient, 1 - o.beta_1);
    const Tensor v = move_towards(slot(variable, "velocity"), square(gradient), 1 - o.beta_2);
    const Tensor direction = m * average_rate + gradient * gradient_rate;
    variable.assign(variable - direction / (sqrt(v * correction) + o.epsilon));
  }
}

}  // namespace tideflow
