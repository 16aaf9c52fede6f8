#include "tideflow/ops/activations.h"

#include <numbers>

#include "ops/elementwise.h"
#include "ops/logits.h"
#include "ops/saved_ops.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

// The gradients of the three commonest activations are ops of their own, from the upstream gradient
// and the activation's output. Each then takes one pass, and the input need not be kept.
Tensor relu_gradient(const Tensor& upstream, const Tensor& y);
Tensor sigmoid_gradient(const Tensor& upstream, const Tensor& y);
Tensor tanh_gradient(const Tensor& upstream, const Tensor& y);

const OpDef kRelu = {
    .name = "relu",
    .kind = OpKind::elementwise,
    .infer = same_numeric_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {relu_gradient(b.upstream(), b.output())};
    },
};

// upstream where y > 0
const OpDef kReluGradient = {
    .name = "relu_gradient",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {relu_gradient(b.upstream(), b.input(1))};
    },
};

const OpDef kSigmoid = {
    .name = "sigmoid",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {sigmoid_gradient(b.upstream(), b.output())};
    },
};

// upstream * y * (1 - y)
const OpDef kSigmoidGradient = {
    .name = "sigmoid_gradient",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor& y = b.input(1);
      return b.each([&] { return sigmoid_gradient(b.upstream(), y); },
                    [&] { return chain(b.input(0), b.upstream() * (1 - y * 2)); });
    },
};

const OpDef kTanh = {
    .name = "tanh",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {tanh_gradient(b.upstream(), b.output())};
    },
};

// upstream * (1 - y²)
const OpDef kTanhGradient = {
    .name = "tanh_gradient",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      const Tensor& y = b.input(1);
      return b.each([&] { return tanh_gradient(b.upstream(), y); },
                    [&] { return chain(b.input(0), b.upstream() * y * -2); });
    },
};

const OpDef kSoftplus = {
    .name = "softplus",
    .kind = OpKind::elementwise,
    .infer = same_floating_type,
    .gradient = [](const Backward& b) -> Gradients {
      return {chain(b.upstream(), sigmoid(b.input(0)))};
    },
};

Tensor relu_gradient(const Tensor& upstream, const Tensor& y) {
  return apply(kReluGradient, {upstream, y});
}

Tensor sigmoid_gradient(const Tensor& upstream, const Tensor& y) {
  return apply(kSigmoidGradient, {upstream, y});
}

Tensor tanh_gradient(const Tensor& upstream, const Tensor& y) {
  return apply(kTanhGradient, {upstream, y});
}

// Runs an activation that is composed of other ops, some of which would accept integers.
template <class Body>
Tensor of_floats(std::string_view name, const Tensor& x, const Body& body) {
  return composed(name, [&] {
    require_floating(x.spec());
    return body();
  });
}

}  // namespace

Tensor relu(const Tensor& x) { return apply(kRelu, {x}); }
Tensor sigmoid(const Tensor& x) { return with_logits(apply(kSigmoid, {x}), x); }
Tensor tanh(const Tensor& x) { return apply(kTanh, {x}); }
Tensor softplus(const Tensor& x) { return apply(kSoftplus, {x}); }

Tensor relu6(const Tensor& x) {
  // A tie sends the gradient to the first operand, so x gets none at 6.
  return composed("relu6", [&] { return minimum(6, relu(x)); });
}

Tensor crelu(const Tensor& x, std::int64_t axis) {
  return composed("crelu", [&] { return relu(concat({x, -x}, axis)); });
}

Tensor leaky_relu(const Tensor& x, double alpha) {
  return of_floats("leaky_relu", x, [&] { return where(x > 0, x, x * alpha); });
}

Tensor elu(const Tensor& x) {
  return of_floats("elu", x, [&] { return where(x < 0, expm1(minimum(x, 0)), x); });
}

Tensor selu(const Tensor& x) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return of_floats("selu", x, [&] {
    return where(x < 0, expm1(minimum(x, 0)) * (kScale * kAlpha), x * kScale);
  });
}

Tensor gelu(const Tensor& x) {
  return of_floats("gelu", x, [&] { return x * (erf(x * (std::numbers::sqrt2 / 2)) * 0.5 + 0.5); });
}

Tensor approximate_gelu(const Tensor& x) {
  // (1 + tanh(z)) / 2 is sigmoid(2z), which is cheaper and does not cancel for a negative z.
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = 0.044715 * kLinear;
  return of_floats("gelu", x, [&] { return x * sigmoid((square(x) * kCubic + kLinear) * x); });
}

Tensor silu(const Tensor& x) {
  return of_floats("silu", x, [&] { return x * sigmoid(x); });
}

Tensor log_sigmoid(const Tensor& x) {
  return of_floats("log_sigmoid", x, [&] { return -softplus(-x); });
}

Tensor softsign(const Tensor& x) {
  return of_floats("softsign", x, [&] { return x / (abs(x) + 1); });
}

Tensor bias_add(const Tensor& x, const Tensor& bias) {
  return composed("bias_add", [&] {
    if (x.rank() == 0 || bias.rank() != 1 || !may_equal(x.shape()[-1], bias.shape()[0])) {
      throw ShapeError(
          fmt::format("cannot add the bias {} to {}. It must be a vector as long as the last axis.",
                      bias.spec(), x.spec()));
    }
    return x + bias;
  });
}

graph::SavedOps activations_ops() {
  return {{&kRelu, 1}, {&kReluGradient, 2}, {&kSigmoid, 1}, {&kSigmoidGradient, 2},
          {&kTanh, 1}, {&kTanhGradient, 2}, {&kSoftplus, 1}};
}

}  // namespace tideflow
