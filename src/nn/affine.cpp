#include "tideflow/nn/affine.h"

#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"

namespace tideflow {

void AffineLayer::add_kernel_and_bias(const Shape& kernel, int output_axes) {
  add_kernel("kernel", kernel, kernel_options_);
  add_bias(Ints(kernel.end() - output_axes, kernel.end()));
}

void AffineLayer::add_kernel(std::string name, const Shape& shape, const WeightOptions& options) {
  kernel_ = add_weight(std::move(name), shape, options);
}

void AffineLayer::add_bias(const Shape& shape) {
  if (use_bias_) bias_ = add_weight("bias", shape, bias_options_);
}

Tensor AffineLayer::with_bias(const Tensor& product) const {
  if (!use_bias_) return product;
  return bias_.shape().rank() == 1 ? bias_add(product, bias_) : product + bias_;
}

}  // namespace tideflow
