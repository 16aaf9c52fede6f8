#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/affine.h"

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
/// The first call creates "kernel" [features, units] and "bias" [units]; a later call with other
/// features throws ShapeError.
class Dense : public AffineLayer {
 public:
  explicit Dense(DenseOptions options);

  const DenseOptions& options() const { return options_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "dense"; }

 private:
  DenseOptions options_;
};

}  // namespace tideflow
