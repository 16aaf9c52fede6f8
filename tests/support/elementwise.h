// What the tests of elementwise ops share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/check_op.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/math.h"

namespace tideflow::testing {

inline std::vector<DType> numeric_dtypes() { return {float32, float64, int32, int64}; }

/// A scalar, nothing, less than a vector, and several vectors with a tail.
inline std::vector<Shape> unary_shapes() { return {{}, {0}, {3}, {2, 37}}; }

/// Checks an op of one input, drawn from `range`, on each of those shapes.
inline void check_unary(const Op& op, const Reference& reference, Range range = {-8, 8}) {
  check_op({.op = op, .reference = reference, .shapes = unary_shapes(), .range = range});
}

/// Shapes like those for two inputs, and each kind of broadcast. The second is drawn from `second`.
inline std::vector<std::vector<Input>> binary_inputs(Range second = {}) {
  const auto y = [&](const Shape& shape) { return Input(shape).in(second.low, second.high); };
  return {{Input(), y({})},  {{0, 2}, y({2})}, {{37}, y({37})},       {{19}, y({})},
          {Input(), y({5})}, {{2, 9}, y({9})}, {{3, 1}, y({2, 1, 4})}};
}

inline Tensor vector_of(const std::vector<double>& values, DType dtype) {
  return Tensor(constant(values).array().converted(dtype));
}

/// The gradient of the sum of `function(x)`.
inline Tensor gradient_at(const std::function<Tensor(const Tensor&)>& function, const Tensor& x) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(function(x), x);
}

/// Runs its tests in float32 and in float64.
class FloatTest : public ::testing::TestWithParam<DType> {
 protected:
  static Tensor floats(const std::vector<double>& values) { return vector_of(values, GetParam()); }
};

inline auto float_dtypes() { return ::testing::Values(float32, float64); }

inline std::string dtype_label(const ::testing::TestParamInfo<DType>& info) {
  return std::string(name_of(info.param));
}

}  // namespace tideflow::testing
