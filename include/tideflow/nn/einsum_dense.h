#pragma once

#include <optional>
#include <string>

#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct EinsumDenseOptions {
  Fields fields();

  /// Of the input and the kernel, such as "abc,cde->abde" or "...x,xy->...y".
  std::string equation{};
  /// A size for each letter of the output after the batch. `kUnknown` will do for one that the
  /// input has too.
  Shape output_shape{};
  ActivationFunction activation{};
  /// The letters of the output along which the bias varies. Without them there is no bias.
  std::optional<std::string> bias_axes{};
  /// One that scales by fans is given those of the equation.
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// `activation(einsum(equation, x, kernel) + bias)`. The first call throws ValueError if the
/// equation is malformed, or does not fit the input, `output_shape` or `bias_axes`.
class EinsumDense : public StockLayer<EinsumDenseOptions> {
 public:
  explicit EinsumDense(EinsumDenseOptions options) : StockLayer(std::move(options)) {}

  /// Undefined until the layer is built.
  const Variable& kernel() const { return kernel_; }
  /// Undefined until then too, and without `bias_axes`.
  const Variable& bias() const { return bias_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Variable kernel_;
  Variable bias_;
};

}  // namespace tideflow
