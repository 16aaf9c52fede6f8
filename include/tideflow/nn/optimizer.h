// The optimizers that most programs use, with Keras's formulas and defaults. The others are in
// `adaptive_optimizers.h`. `OptimizerOptions` explains the fields from `weight_decay` on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/optimizer_base.h"

namespace tideflow {

struct SGDOptions {
  LearningRate learning_rate = 0.01;
  /// In [0, 1].
  double momentum = 0.0;
  bool nesterov = false;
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

/// Gradient descent: `w -= rate * g`, which for a sparse gradient touches only its rows.
/// With momentum, `m = momentum * m - rate * g` and `w += m`, or Nesterov's
/// `w += momentum * m - rate * g`. The slot is "momentum".
class SGD : public StockOptimizer<SGDOptions> {
 public:
  explicit SGD(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
};

struct AdamOptions {
  LearningRate learning_rate = 0.001;
  /// Both in [0, 1).
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  /// Divides by the largest `v` so far.
  bool amsgrad = false;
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

/// Adam in Keras's form. With `m` and `v` the moving averages of `g` and `g * g`, step t is
/// `w -= rate * sqrt(1 - beta_2^t) / (1 - beta_1^t) * m / (sqrt(v) + epsilon)`.
/// The slots are "momentum", "velocity" and, with `amsgrad`, "velocity_hat".
class Adam : public StockOptimizer<AdamOptions> {
 public:
  explicit Adam(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
};

struct AdamWOptions {
  LearningRate learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  Fields fields();
};

/// Adam whose weight decay is on by default.
class AdamW : public Adam {
 public:
  using Options = AdamWOptions;

  explicit AdamW(const Options& options = {});

 protected:
  std::string default_name() const override { return "adamw"; }
};

struct RMSpropOptions {
  LearningRate learning_rate = 0.001;
  /// Both in [0, 1].
  double rho = 0.9;
  double momentum = 0.0;
  double epsilon = 1e-7;
  /// Takes the square of the average gradient from `v`, which leaves the variance.
  bool centered = false;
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

/// With `v` the moving average of `g * g`, `w -= rate * g / sqrt(v + epsilon)`. The slots are
/// "velocity" and, if they are needed, "momentum" and "average_gradient".
class RMSprop : public StockOptimizer<RMSpropOptions> {
 public:
  explicit RMSprop(const Options& options = {});

 protected:
  void update(const std::vector<Update>& updates, const Tensor& learning_rate) override;
  std::vector<std::string> rule_slots() const override;
  std::string default_name() const override { return "rmsprop"; }
};

/// By Keras's name in any letter case, such as "adam", with the arguments in `config`. Throws
/// ValueError, listing the names, for any other.
Ref<Optimizer> make_optimizer(const std::string& name, const Config& config = Nest::dict({}));

}  // namespace tideflow
