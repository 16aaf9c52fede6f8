// In each rule, `s` is the weight and then its slots, `g` the gradient and `n` the settings.

#include "runtime/apply.h"
#include "tideflow/compat/optimizers.h"
#include "tideflow/ops/math.h"

namespace tideflow::v1::train {
namespace {

void move_towards(Tensor& average, const Tensor& value, const Tensor& decay) {
  average += (value - average) * (1 - decay);
}

}  // namespace

Optimizer gradient_descent(const Setting& learning_rate, const std::string& name) {
  const auto update = [](Tensors& s, const Tensor& g, const Tensors& n) { s[0] -= n[0] * g; };
  return Optimizer({name, {learning_rate}, {}, update});
}

Optimizer momentum(const Setting& learning_rate, const Setting& momentum,
                   const MomentumOptions& options) {
  const auto update = [looks_ahead = options.use_nesterov](Tensors& s, const Tensor& g,
                                                           const Tensors& n) {
    const Tensor& velocity = s[1] = s[1] * n[1] + g;
    s[0] -= n[0] * (looks_ahead ? g + velocity * n[1] : velocity);
  };
  return Optimizer({options.name, {learning_rate, momentum}, {{"momentum"}}, update});
}

Optimizer adam(const Setting& learning_rate, const AdamOptions& options) {
  const auto update = [](Tensors& s, const Tensor& g, const Tensors& n) {
    const Tensor rate = n[0] * sqrt(1 - n[5]) / (1 - n[4]);
    move_towards(s[1], g, n[1]);
    move_towards(s[2], square(g), n[2]);
    s[0] -= s[1] * rate / (sqrt(s[2]) + n[3]);
  };
  return Optimizer({options.name,
                    {learning_rate, options.beta1, options.beta2, options.epsilon},
                    {{"m"}, {"v"}},
                    update,
                    {{"beta1_power", 1}, {"beta2_power", 2}},
                    /*is_lazy=*/false});
}

Optimizer rmsprop(const Setting& learning_rate, const RMSPropOptions& options) {
  const auto update = [centered = options.centered](Tensors& s, const Tensor& g, const Tensors& n) {
    move_towards(s[1], square(g), n[1]);
    if (centered) move_towards(s[2], g, n[1]);
    const Tensor variance = centered ? s[1] - square(s[2]) : s[1];
    s.back() = s.back() * n[2] + g * n[0] / sqrt(variance + n[3]);
    s[0] -= s.back();
  };
  std::vector<Optimizer::Rule::Slot> slots = {{"rms", 1}, {"momentum"}};
  if (options.centered) slots.insert(slots.begin() + 1, {"mg"});
  return Optimizer({options.name,
                    {learning_rate, options.decay, options.momentum, options.epsilon},
                    slots,
                    update});
}

Optimizer adagrad(const Setting& learning_rate, const AdagradOptions& options) {
  if (!(options.initial_accumulator_value > 0)) {
    fail<ValueError>(options.name, "initial_accumulator_value must be positive.");
  }
  const auto update = [](Tensors& s, const Tensor& g, const Tensors& n) {
    s[1] += square(g);
    s[0] -= g * n[0] / sqrt(s[1]);
  };
  return Optimizer({options.name,
                    {learning_rate},
                    {{"accumulator", options.initial_accumulator_value}},
                    update});
}

Optimizer adadelta(const Setting& learning_rate, const AdadeltaOptions& options) {
  const auto update = [](Tensors& s, const Tensor& g, const Tensors& n) {
    move_towards(s[1], square(g), n[1]);
    const Tensor step = sqrt(s[2] + n[2]) / sqrt(s[1] + n[2]) * g;
    move_towards(s[2], square(step), n[1]);
    s[0] -= step * n[0];
  };
  return Optimizer({options.name,
                    {learning_rate, options.rho, options.epsilon},
                    {{"accum"}, {"accum_update"}},
                    update});
}

Optimizer ftrl(const Setting& learning_rate, const FtrlOptions& options) {
  if (!(options.initial_accumulator_value >= 0)) {
    fail<ValueError>(options.name, "initial_accumulator_value cannot be negative.");
  }
  const auto update = [](Tensors& s, const Tensor& g, const Tensors& n) {
    const Tensor before = pow(s[1], -n[1]);
    s[1] += square(g);
    const Tensor after = pow(s[1], -n[1]);
    s[2] += g - (after - before) / n[0] * s[0];
    s[0] = (clip_by_value(s[2], -n[2], n[2]) - s[2]) / (after / n[0] + 2 * n[3]);
  };
  return Optimizer({options.name,
                    {learning_rate, options.learning_rate_power, options.l1_regularization_strength,
                     options.l2_regularization_strength},
                    {{"accum", options.initial_accumulator_value}, {"linear"}},
                    update});
}

}  // namespace tideflow::v1::train
