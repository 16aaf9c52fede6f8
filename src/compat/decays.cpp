#include "tideflow/compat/decays.h"

#include <cmath>

#include "tideflow/compat/operations.h"
#include "tideflow/nn/schedules.h"
#include "tideflow/ops/math.h"

namespace tideflow::v1::train {
namespace {

/// The schedule's value, in a dtype that `rate` can multiply.
Tensor share_of(const Tensor& rate, const LearningRateSchedule& schedule, const Tensor& step) {
  const Tensor share = schedule(step);
  return rate.is_literal() ? share : cast(share, rate.dtype());
}

/// A schedule takes only numbers, so it runs from 1 and the rate, which may be fed, scales it.
Tensor scaled_schedule(const Tensor& rate, const LearningRateSchedule& schedule,
                       const Tensor& step) {
  const ImplicitGraph implicit(Tensors{rate, step});
  return rate * share_of(rate, schedule, step);
}

}  // namespace

Tensor exponential_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                         double decay_rate, bool staircase) {
  return scaled_schedule(learning_rate, ExponentialDecay({1, decay_steps, decay_rate, staircase}),
                         global_step);
}

Tensor natural_exp_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                         double decay_rate, bool staircase) {
  return exponential_decay(learning_rate, global_step, decay_steps, std::exp(-decay_rate),
                           staircase);
}

Tensor inverse_time_decay(const Tensor& learning_rate, const Tensor& global_step,
                          double decay_steps, double decay_rate, bool staircase) {
  return scaled_schedule(learning_rate, InverseTimeDecay({1, decay_steps, decay_rate, staircase}),
                         global_step);
}

Tensor polynomial_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                        double end_learning_rate, double power, bool cycle) {
  const ImplicitGraph implicit(Tensors{learning_rate, global_step});
  const Tensor share =
      share_of(learning_rate, PolynomialDecay({1, decay_steps, 0, power, cycle}), global_step);
  return (learning_rate * share) + (end_learning_rate * (1 - share));
}

Tensor cosine_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                    double alpha) {
  return scaled_schedule(learning_rate, CosineDecay({1, decay_steps, alpha}), global_step);
}

Tensor cosine_decay_restarts(const Tensor& learning_rate, const Tensor& global_step,
                             double first_decay_steps, double t_mul, double m_mul, double alpha) {
  return scaled_schedule(
      learning_rate, CosineDecayRestarts({1, first_decay_steps, t_mul, m_mul, alpha}), global_step);
}

Tensor piecewise_constant(const Tensor& global_step, const std::vector<double>& boundaries,
                          const std::vector<double>& values) {
  const ImplicitGraph implicit(global_step);
  return PiecewiseConstantDecay({boundaries, values})(global_step);
}

}  // namespace tideflow::v1::train
