#pragma once

#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

/// What `Dense` and the convolutions share: `activation(product(x, kernel) + bias)`.
class AffineLayer : public Layer {
 public:
  /// Undefined until the layer is built.
  const Variable& kernel() const { return kernel_; }
  /// Undefined until then too, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  /// Takes the members of these names from a subclass's options.
  template <class Options>
  explicit AffineLayer(const Options& options)
      : Layer(options),
        activation_(options.activation),
        use_bias_(options.use_bias),
        bias_options_{options.bias_initializer, options.bias_regularizer, options.bias_constraint} {
    if constexpr (requires { options.kernel_initializer; }) {
      kernel_options_ = {options.kernel_initializer, options.kernel_regularizer,
                         options.kernel_constraint};
    }
  }

  /// Creates "kernel", and a "bias" for its last `output_axes` axes.
  void add_kernel_and_bias(const Shape& kernel, int output_axes = 1);
  /// The same in two steps, for a layer whose kernel has other options or axes.
  void add_kernel(std::string name, const Shape& shape, const WeightOptions& options);
  void add_bias(const Shape& shape);

  Tensor with_bias(const Tensor& product) const;
  /// Adds the bias and applies the activation.
  Tensor activate(const Tensor& product) const { return activation_(with_bias(product)); }

 private:
  ActivationFunction activation_;
  bool use_bias_;
  WeightOptions kernel_options_;
  WeightOptions bias_options_;
  Variable kernel_;
  Variable bias_;
};

}  // namespace tideflow
