#pragma once

#include <optional>
#include <string>

#include "tideflow/nn/stock_layer.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {

struct LayerNormalizationOptions {
  Fields fields();

  /// One axis or several. Their sizes must be known.
  Axes axis = -1;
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
  /// Keras's `x / sqrt(variance + epsilon) * gamma`, whatever `center` and `scale` say. Despite
  /// its name it divides by the standard deviation, not by the root mean square.
  bool rms_scaling = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with the mean and the variance taken
/// over `axis`. A later call with other sizes along `axis` throws ShapeError.
class LayerNormalization : public StockLayer<LayerNormalizationOptions> {
 public:
  explicit LayerNormalization(Options options = {});

  /// Each has the sizes of `axis`. Undefined until the layer is built, or if it is switched off.
  const Variable& gamma() const { return gamma_; }
  const Variable& beta() const { return beta_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Ints axes_of(const TensorSpec& input) const;

  Variable gamma_;
  Variable beta_;
};

}  // namespace tideflow
