// What the tests of cells and of recurrent layers share.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/cell.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {

inline Tensor noise(const Dims& shape, std::int64_t seed, DType dtype = float32) {
  return random::stateless_normal(shape, constant<std::int64_t>({seed, 0}), {.dtype = dtype});
}

/// Biases start as zeros, which would hide one that is misplaced.
inline void randomize(const Layer& layer) {
  std::int64_t seed = 100;
  for (const Variable& weight : layer.weights()) {
    weight.assign(noise(weight.shape(), ++seed, weight.dtype()) / 2);
  }
}

/// Checks `run` eagerly, compiled, and compiled with its first two sizes unknown.
inline void expect_in_each_mode(const std::function<Tensor(const Tensor&)>& run, const Tensor& x,
                                const Tensor& expected) {
  Ints sizes = x.shape().sizes();
  sizes[0] = sizes[1] = kUnknown;
  const std::vector<TensorSpec> loose = {{sizes, x.dtype()}};
  const auto body = [&](const Nest& input) -> Nest { return run(input); };
  EXPECT_TRUE(is_close(run(x), expected, 1e-5));
  EXPECT_TRUE(is_close(Function(body)(x), expected, 1e-5));
  EXPECT_TRUE(is_close(Function(body, {.input_signature = loose})(x), expected, 1e-5));
}

/// Compares the gradient of each weight, and of `x`, with a central difference in one direction.
inline void expect_right_gradients(Layer& layer, const Tensor& x,
                                   const CallArguments& arguments = {}) {
  const Tensor weighting = noise(layer(x, arguments).shape(), 1, float64);
  randomize(layer);
  const Variable input(x);
  Variables sources = layer.trainable_variables();
  sources.push_back(input);
  const auto loss = [&] { return reduce_sum(layer(input, arguments) * weighting); };
  const auto compiled_loss = function(loss);
  const Tensors gradients = function([&] {
    GradientTape tape;
    return tape.gradient(loss(), sources);
  })();

  constexpr double kStep = 1e-6;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Tensor value = sources[i];
    const Tensor direction = noise(value.shape(), 2, float64);
    sources[i].assign(value + direction * kStep);
    const double above = compiled_loss().item<double>();
    sources[i].assign(value - direction * kStep);
    const double slope = (above - compiled_loss().item<double>()) / (2 * kStep);
    sources[i].assign(value);
    EXPECT_TRUE(has_values(reduce_sum(gradients[i] * direction), {slope})) << sources[i].name();
  }
}

/// Adds `scale` times each input to its state, and outputs that.
struct RunningSum : Cell {
  Variable scale = add("scale", Variable(1.0F));

  Nest initial_state(const Dim& batch, DType dtype) override { return zeros({batch, 1}, dtype); }
  Ref<Layer> clone() const override { return RunningSum(); }
  CellResult step(const Nest& x, const Nest& sum, const CallArguments& /*arguments*/) override {
    const Tensor next = sum.tensor() + scale * x.tensor();
    return {next, next};
  }
};

inline Tensor one_row(const std::vector<float>& values) {
  return reshape(constant(values), {1, -1, 1});
}

inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace tideflow::testing
