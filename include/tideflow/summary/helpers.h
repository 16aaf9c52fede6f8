// The summaries that most training programs want. They log as those of `summary.h` do.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "tideflow/runtime/module.h"
#include "tideflow/summary/summary.h"

namespace tideflow::summary {

/// "<tag>/mean", "/stddev", "/min", "/max" and "/histogram". An empty tensor has a mean of NaN.
void statistics(std::string_view tag, const Tensor& values, const Tensor& step = {});

/// "<tag>/histogram", "/sparsity", which is the share of zeros, and "/rms".
void activation(std::string_view tag, const Tensor& values, const Tensor& step = {});

/// "gradient_norm/<variable's name>" for each gradient that is defined, and "gradient_norm/global".
/// Throws ValueError unless there are as many of each.
void gradient_norms(const Tensors& gradients, const Variables& variables, const Tensor& step = {});

/// Logs a loss as "<tag>/raw", and its moving average as "<tag>/average". Save it with the model.
class AveragedLoss : public Module {
 public:
  /// After n updates the decay is min(decay, (1 + n) / (10 + n)), so that the average soon forgets
  /// the first value, from which it starts. Throws ValueError unless `decay` is in [0, 1].
  explicit AveragedLoss(std::string tag = "loss", double decay = 0.99);

  /// Updates the average, whether or not summaries are recorded, and returns it.
  Tensor operator()(const Tensor& loss, const Tensor& step = {}) const;

 protected:
  bool is_part_of_parent() const override { return false; }

 private:
  std::string tag_;
  double decay_;
  Variable average_;
  Variable count_;
};

/// Logs the steps per second since its last summary. The first only starts the clock.
class StepRate {
 public:
  explicit StepRate(std::string tag = "steps_per_second");

  void operator()(const Tensor& step = {}) const;

 private:
  struct Last;

  std::string tag_;
  std::shared_ptr<Last> last_;
};

}  // namespace tideflow::summary
