#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct BatchNormalizationOptions {
  Fields fields();

  /// The axis of the features, whose size must be known. Statistics run over all others.
  std::int64_t axis = -1;
  /// The weight of the old value in the moving statistics, in [0, 1].
  double momentum = 0.99;
  /// Added to the variance.
  double epsilon = 1e-3;
  /// Whether there is a "beta", and a "gamma".
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Initializer moving_mean_initializer = initializers::zeros();
  Initializer moving_variance_initializer = initializers::ones();
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  /// Statistics are those of the whole batch either way.
  bool synchronized = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, for each feature.
///
/// In training it uses the batch's mean and biased variance, and moves "moving_mean" and
/// "moving_variance" towards them. Padding does not count, and a batch with nothing else moves
/// nothing. In inference, and whenever the layer is frozen, it uses the moving statistics.
class BatchNormalization : public StockLayer<BatchNormalizationOptions> {
 public:
  explicit BatchNormalization(BatchNormalizationOptions options = {});

  /// Each is [features]. Undefined until the layer is built, or if it is switched off.
  const Variable& gamma() const { return gamma_; }
  const Variable& beta() const { return beta_; }
  const Variable& moving_mean() const { return moving_mean_; }
  const Variable& moving_variance() const { return moving_variance_; }

  bool takes_mask() const override { return true; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Tensor gain_for(const Tensor& variance) const;
  Tensor normalize_by_batch(const Tensor& x, const Tensor& mask, const Ints& axis) const;

  Variable gamma_;
  Variable beta_;
  Variable moving_mean_;
  Variable moving_variance_;
};

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, where all broadcast. `offset` and
/// `scale` may be undefined.
Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           const Tensor& offset, const Tensor& scale, const Tensor& epsilon);

}  // namespace tideflow
