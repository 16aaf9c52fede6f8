#include "tideflow/nn/activations.h"

#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::activations {

Tensor relu(const Tensor& x, const ReluOptions& options) {
  Tensor y = options.threshold == 0 ? tideflow::relu(x) : where(x <= options.threshold, 0, x);
  if (options.max_value) y = clip_by_value(y, 0, *options.max_value);
  if (options.negative_slope == 0) return y;
  return y + minimum(x - options.threshold, 0) * options.negative_slope;
}

Tensor elu(const Tensor& x, double alpha) {
  return alpha == 1 ? tideflow::elu(x) : where(x > 0, x, expm1(minimum(x, 0)) * alpha);
}

Tensor celu(const Tensor& x, double alpha) { return tideflow::elu(x / alpha) * alpha; }

Tensor glu(const Tensor& x, std::int64_t axis) {
  const Tensors halves = split(x, 2, axis);
  return halves[0] * sigmoid(halves[1]);
}

Tensor hard_sigmoid(const Tensor& x) { return relu6(x + 3) / 6; }
Tensor hard_silu(const Tensor& x) { return x * hard_sigmoid(x); }
Tensor hard_tanh(const Tensor& x) { return clip_by_value(x, -1, 1); }
Tensor hard_shrink(const Tensor& x, double threshold) { return where(abs(x) <= threshold, 0, x); }

Tensor soft_shrink(const Tensor& x, double threshold) {
  return x - clip_by_value(x, -threshold, threshold);
}

Tensor tanh_shrink(const Tensor& x) { return x - tanh(x); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }
Tensor squareplus(const Tensor& x, double b) { return (x + sqrt(square(x) + b)) / 2; }
Tensor sparse_plus(const Tensor& x) { return where(x < 1, square(maximum(x + 1, 0)) / 4, x); }
Tensor sparse_sigmoid(const Tensor& x) { return clip_by_value((x + 1) / 2, 0, 1); }

Tensor threshold(const Tensor& x, double limit, double default_value) {
  return where(x <= limit, default_value, x);
}

}  // namespace tideflow::activations
