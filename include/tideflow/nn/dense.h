#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

struct DenseOptions {
  /// At least 1.
  std::int64_t units = 0;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Maps [batch, ..., features] to [batch, ..., units]: `activation(x @ kernel + bias)`.
/// The first call creates "kernel" and "bias"; a later call with other features throws ShapeError.
class Dense : public Layer {
 public:
  explicit Dense(DenseOptions options);

  const DenseOptions& options() const { return options_; }
  /// [features, units]. Undefined until the layer is built.
  const Variable& kernel() const { return kernel_; }
  /// [units]. Undefined until then too, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "dense"; }

 private:
  DenseOptions options_;
  Variable kernel_;
  Variable bias_;
};

}  // namespace tideflow
