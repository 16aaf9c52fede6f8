#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/affine.h"

namespace tideflow {

struct ProjectionOptions {
  /// How many of the last axes are replaced, and by which sizes.
  int input_axes = 1;
  Ints output_shape{};
  ActivationFunction activation{};
  bool use_bias = true;
  /// It is asked for a matrix [inputs, outputs], so that its scale fits however they are split.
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

/// `Dense` for features that span several axes. "kernel" is [input sizes..., output_shape...], and
/// "bias" is [output_shape...].
class Projection : public AffineLayer {
 public:
  explicit Projection(const ProjectionOptions& options);

  /// For sizes that only the first inputs tell. Throws StateError once the layer is built.
  void set_output_shape(Ints output_shape);

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  int input_axes_;
  Ints output_shape_;
};

}  // namespace tideflow
