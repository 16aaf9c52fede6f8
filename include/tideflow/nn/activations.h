// Keras's activations beyond those of `ops/activations.h`. All take floats and keep the shape.
#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/runtime/tensor.h"

namespace tideflow::activations {

struct ReluOptions {
  /// Below the threshold the result is negative_slope * (x - threshold).
  double negative_slope = 0.0;
  std::optional<double> max_value{};
  double threshold = 0.0;
};

/// x where it exceeds the threshold, up to `max_value`.
Tensor relu(const Tensor& x, const ReluOptions& options);
/// x where it is positive, and alpha * (exp(x) - 1) elsewhere.
Tensor elu(const Tensor& x, double alpha);
/// Likewise with alpha * (exp(x / alpha) - 1), which has no kink.
Tensor celu(const Tensor& x, double alpha = 1.0);
/// The first half of `axis` times the sigmoid of the second. Throws ShapeError for an odd size.
Tensor glu(const Tensor& x, std::int64_t axis = -1);
/// relu6(x + 3) / 6
Tensor hard_sigmoid(const Tensor& x);
/// x * hard_sigmoid(x)
Tensor hard_silu(const Tensor& x);
/// x clipped to [-1, 1].
Tensor hard_tanh(const Tensor& x);
/// x where |x| exceeds the threshold, and 0 elsewhere.
Tensor hard_shrink(const Tensor& x, double threshold = 0.5);
/// x moved towards 0 by up to the threshold.
Tensor soft_shrink(const Tensor& x, double threshold = 0.5);
/// x - tanh(x)
Tensor tanh_shrink(const Tensor& x);
/// x * tanh(softplus(x))
Tensor mish(const Tensor& x);
/// (x + sqrt(x² + b)) / 2
Tensor squareplus(const Tensor& x, double b = 4.0);
/// relu(x), but (x + 1)² / 4 between -1 and 1.
Tensor sparse_plus(const Tensor& x);
/// (x + 1) / 2, clipped to [0, 1].
Tensor sparse_sigmoid(const Tensor& x);
/// x where it exceeds `limit`, and `default_value` elsewhere.
Tensor threshold(const Tensor& x, double limit, double default_value);

}  // namespace tideflow::activations
