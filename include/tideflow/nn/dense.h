#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/affine.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct DenseOptions {
  Fields fields();

  /// At least 1.
  std::int64_t units = 0;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Maps [batch, ..., features] to [batch, ..., units]: `activation(x @ kernel + bias)`.
/// The first call creates "kernel" [features, units] and "bias" [units]; a later call with other
/// features throws ShapeError.
class Dense : public StockLayer<DenseOptions, AffineLayer> {
 public:
  explicit Dense(DenseOptions options);

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

}  // namespace tideflow
