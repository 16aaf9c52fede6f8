#include "tideflow/nn/affine.h"

#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"

namespace tideflow {

void AffineLayer::add_kernel_and_bias(const Shape& kernel, int output_axes) {
  kernel_ = add_weight("kernel", kernel, kernel_options_);
  if (!use_bias_) return;
  bias_ = add_weight("bias", Ints(kernel.end() - output_axes, kernel.end()), bias_options_);
}

Tensor AffineLayer::activate(const Tensor& product) const {
  if (!use_bias_) return activation_(product);
  return activation_(bias_.shape().rank() == 1 ? bias_add(product, bias_) : product + bias_);
}

}  // namespace tideflow
