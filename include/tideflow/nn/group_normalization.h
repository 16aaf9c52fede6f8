// Layers that normalise each example by itself, as `LayerNormalization` does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {

struct GroupNormalizationOptions {
  Fields fields();

  /// It must divide the channels. -1 gives each its own group, which is instance normalisation.
  std::int64_t groups = 32;
  /// The axis of the channels, after the batch.
  std::int64_t axis = -1;
  /// Added to the variance.
  double epsilon = 1e-3;
  /// Whether there is a "beta", and a "gamma".
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with the statistics of each group of
/// neighbouring channels over a whole example. As in Keras, padding counts like any other position.
class GroupNormalization : public StockLayer<GroupNormalizationOptions> {
 public:
  explicit GroupNormalization(GroupNormalizationOptions options = {});

  /// Each is [channels]. Undefined until the layer is built, or if it is switched off.
  const Variable& gamma() const { return gamma_; }
  const Variable& beta() const { return beta_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  std::int64_t channel_axis(const TensorSpec& input) const;

  std::int64_t channels_ = 0;
  Variable gamma_;
  Variable beta_;
};

struct UnitNormalizationOptions {
  Fields fields();

  Axes axis = -1;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// Scales to Euclidean length 1 over `axis`. Zero stays zero.
class UnitNormalization : public StockLayer<UnitNormalizationOptions> {
 public:
  explicit UnitNormalization(UnitNormalizationOptions options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
