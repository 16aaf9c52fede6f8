// The stock losses, with Keras's names, defaults and numbers; the cross-entropies are in
// `crossentropies.h`. A function, like a class's `call`, maps [..., features] to [...] in the dtype
// of the predictions. It takes the mean over the last axis unless it says otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tideflow/nn/loss.h"

namespace tideflow::losses {

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred);
/// 100 * |y_true - y_pred| / |y_true|
Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred);
/// (log(1 + y_true) - log(1 + y_pred))²
Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred);
Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred);
/// y_pred - y_true * log(y_pred)
Tensor poisson(const Tensor& y_true, const Tensor& y_pred);
/// max(1 - y_true * y_pred, 0) for labels -1 and 1. If all labels are 0 or 1, 0 stands for -1.
Tensor hinge(const Tensor& y_true, const Tensor& y_pred);
Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred);
/// For one-hot labels, how far the true class is from leading the best other one by 1.
Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred);
/// The sum of y_true * log(y_true / y_pred), for two distributions.
Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred);
/// Half the squared error up to `delta`, and linear beyond.
Tensor huber(const Tensor& y_true, const Tensor& y_pred, double delta = 1.0);
/// Minus the cosine of the angle between the two along `axis`, or 0 if one is all zeros.
Tensor cosine_similarity(const Tensor& y_true, const Tensor& y_pred, std::int64_t axis = -1);

/// The base of a loss that has no arguments of its own.
class PlainLoss : public Loss {
 public:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return function_(y_true, y_pred);
  }

 protected:
  using Function = Tensor (*)(const Tensor&, const Tensor&);
  PlainLoss(const Options& options, std::string_view default_name, Function function)
      : Loss(options, default_name), function_(function) {}

 private:
  Function function_;
};

/// The base of one that has, in a struct with `fields()` and the members of `LossOptions`.
template <class LossSpecificOptions>
class StockLoss : public Loss {
 public:
  using Options = LossSpecificOptions;

  const Options& options() const { return options_; }
  Config config() const override { return merged(config_of(options_), Loss::config()); }

 protected:
  StockLoss(const Options& options, std::string_view default_name)
      : Loss({options.reduction, options.name, options.dtype}, default_name), options_(options) {}

 private:
  Options options_;
};

struct MeanSquaredError : PlainLoss {
  explicit MeanSquaredError(const Options& options = {})
      : PlainLoss(options, "mean_squared_error", mean_squared_error) {}
};
struct MeanAbsoluteError : PlainLoss {
  explicit MeanAbsoluteError(const Options& options = {})
      : PlainLoss(options, "mean_absolute_error", mean_absolute_error) {}
};
struct MeanAbsolutePercentageError : PlainLoss {
  explicit MeanAbsolutePercentageError(const Options& options = {})
      : PlainLoss(options, "mean_absolute_percentage_error", mean_absolute_percentage_error) {}
};
struct MeanSquaredLogarithmicError : PlainLoss {
  explicit MeanSquaredLogarithmicError(const Options& options = {})
      : PlainLoss(options, "mean_squared_logarithmic_error", mean_squared_logarithmic_error) {}
};
struct LogCosh : PlainLoss {
  explicit LogCosh(const Options& options = {}) : PlainLoss(options, "log_cosh", log_cosh) {}
};
struct Poisson : PlainLoss {
  explicit Poisson(const Options& options = {}) : PlainLoss(options, "poisson", poisson) {}
};
struct Hinge : PlainLoss {
  explicit Hinge(const Options& options = {}) : PlainLoss(options, "hinge", hinge) {}
};
struct SquaredHinge : PlainLoss {
  explicit SquaredHinge(const Options& options = {})
      : PlainLoss(options, "squared_hinge", squared_hinge) {}
};
struct CategoricalHinge : PlainLoss {
  explicit CategoricalHinge(const Options& options = {})
      : PlainLoss(options, "categorical_hinge", categorical_hinge) {}
};
struct KLDivergence : PlainLoss {
  explicit KLDivergence(const Options& options = {})
      : PlainLoss(options, "kl_divergence", kl_divergence) {}
};

struct HuberOptions {
  /// Positive.
  double delta = 1.0;
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

class Huber : public StockLoss<HuberOptions> {
 public:
  explicit Huber(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

struct CosineSimilarityOptions {
  std::int64_t axis = -1;
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

class CosineSimilarity : public StockLoss<CosineSimilarityOptions> {
 public:
  explicit CosineSimilarity(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace tideflow::losses
