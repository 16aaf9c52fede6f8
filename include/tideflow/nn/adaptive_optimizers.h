// More optimizers that give each element a rate of its own, with Keras's formulas and defaults.
// `OptimizerOptions` explains the fields from `weight_decay` on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/optimizer_base.h"

namespace tideflow {

struct AdagradOptions {
  LearningRate learning_rate = 0.001;
  double initial_accumulator_value = 0.1;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  Fields fields();
};

/// With `s` the sum of all `g * g`, `w -= rate * g / sqrt(initial_accumulator_value + s +
/// epsilon)`. A sparse gradient touches only its rows. The slot "accumulator" holds `s`.
class Adagrad : public StockOptimizer<AdagradOptions> {
 public:
  explicit Adagrad(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
};

struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;
  /// In [0, 1].
  double rho = 0.95;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  Fields fields();
};

/// Scales `g` by the ratio of two root mean squares: of earlier steps, and of gradients. The slots
/// are "accumulated_grad" and "accumulated_delta_var".
class Adadelta : public StockOptimizer<AdadeltaOptions> {
 public:
  explicit Adadelta(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
};

struct AdamaxOptions {
  LearningRate learning_rate = 0.001;
  /// Both in [0, 1).
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  Fields fields();
};

/// Adam that divides by a decaying maximum of `|g|`. The slots are "momentum" and "norm".
class Adamax : public StockOptimizer<AdamaxOptions> {
 public:
  explicit Adamax(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
};

struct NadamOptions {
  LearningRate learning_rate = 0.001;
  /// Both in [0, 1).
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  Fields fields();
};

/// Adam with Nesterov's momentum, which rises from half of `beta_1` to all of it. The slots are
/// "momentum" and "velocity".
class Nadam : public StockOptimizer<NadamOptions> {
 public:
  explicit Nadam(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
  void before_update() override;

 private:
  /// Of the momenta of all steps so far.
  Variable momentum_product_;
};

}  // namespace tideflow
