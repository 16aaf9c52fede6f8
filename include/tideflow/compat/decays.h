// Learning rates as tensors that follow the global step. `nn/schedules.h` has their formulas.
#pragma once

#include <vector>

#include "tideflow/runtime/tensor.h"

namespace tideflow::v1::train {

Tensor exponential_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                         double decay_rate, bool staircase = false);
/// `exponential_decay` at the rate `exp(-decay_rate)`.
Tensor natural_exp_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                         double decay_rate, bool staircase = false);
Tensor inverse_time_decay(const Tensor& learning_rate, const Tensor& global_step,
                          double decay_steps, double decay_rate, bool staircase = false);
Tensor polynomial_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                        double end_learning_rate = 0.0001, double power = 1, bool cycle = false);
Tensor cosine_decay(const Tensor& learning_rate, const Tensor& global_step, double decay_steps,
                    double alpha = 0);
Tensor cosine_decay_restarts(const Tensor& learning_rate, const Tensor& global_step,
                             double first_decay_steps, double t_mul = 2, double m_mul = 1,
                             double alpha = 0);
Tensor piecewise_constant(const Tensor& global_step, const std::vector<double>& boundaries,
                          const std::vector<double>& values);

}  // namespace tideflow::v1::train
