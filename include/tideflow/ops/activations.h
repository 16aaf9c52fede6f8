// Elementwise activations. Each keeps its input's shape, passes NaN on, and throws DTypeError for
// anything but floats unless it says otherwise. `softmax` is in `ops/softmax.h`.
#pragma once

#include <cstdint>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// max(x, 0), also for integers. The gradient at 0 is 0.
Tensor relu(const Tensor& x);
/// min(max(x, 0), 6), also for integers. The gradient at 0 and at 6 is 0.
Tensor relu6(const Tensor& x);
/// `relu` of x and of -x, joined along `axis`, which doubles in size. Also for integers.
Tensor crelu(const Tensor& x, std::int64_t axis = -1);

/// x where it is positive, and alpha * x elsewhere.
Tensor leaky_relu(const Tensor& x, double alpha = 0.2);
/// x where it is positive, and exp(x) - 1 elsewhere.
Tensor elu(const Tensor& x);
/// `elu` with the two scales that keep a layer's mean at 0 and its variance at 1.
Tensor selu(const Tensor& x);
/// x times the standard normal distribution function of x.
Tensor gelu(const Tensor& x);
/// The form of `gelu` that uses tanh: TensorFlow's `gelu(x, approximate=True)`.
Tensor approximate_gelu(const Tensor& x);
/// x * sigmoid(x), also known as swish.
Tensor silu(const Tensor& x);
/// 1 / (1 + exp(-x))
Tensor sigmoid(const Tensor& x);
/// log(sigmoid(x)), which stays finite for a very negative x.
Tensor log_sigmoid(const Tensor& x);
Tensor tanh(const Tensor& x);
/// log(1 + exp(x)), which stays finite for a large x.
Tensor softplus(const Tensor& x);
/// x / (1 + |x|)
Tensor softsign(const Tensor& x);

/// Adds the vector `bias` along the last axis of `x`; both may be integers. Throws ShapeError
/// unless it is as long as that axis.
Tensor bias_add(const Tensor& x, const Tensor& bias);

}  // namespace tideflow
