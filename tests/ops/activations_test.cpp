#include "tideflow/ops/activations.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/elementwise.h"

namespace tideflow::testing {
namespace {

TEST(Activations, RectifiersMatchTheirDefinitions) {
  check_unary(relu, [](double x) { return std::max(x, 0.0); });
  check_unary(relu6, [](double x) { return std::clamp(x, 0.0, 6.0); });
  check_unary([](const Tensor& x) { return leaky_relu(x); },
              [](double x) { return x > 0 ? x : 0.2 * x; });
  check_unary([](const Tensor& x) { return leaky_relu(x, 3); },
              [](double x) { return x > 0 ? x : 3 * x; });
  check_unary(elu, [](double x) { return x > 0 ? x : std::expm1(x); });
  check_unary(selu, [](double x) {
    return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x));
  });
}

TEST(Activations, SmoothRectifiersMatchTheirDefinitions) {
  check_unary(gelu, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
  check_unary(approximate_gelu, [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  });
  check_unary(silu, [](double x) { return x / (1 + std::exp(-x)); });
  check_unary(softplus, [](double x) { return std::log1p(std::exp(x)); });
  check_unary(softplus, [](double x) { return std::log1p(std::exp(x)); }, {-100, 100});
}

TEST(Activations, SigmoidsMatchTheirDefinitions) {
  check_unary(sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
  check_unary(log_sigmoid, [](double x) { return -std::log1p(std::exp(-x)); });
  check_unary(tanh, [](double x) { return std::tanh(x); }, {-4, 4});
  check_unary(softsign, [](double x) { return x / (1 + std::abs(x)); });
}

TEST(Activations, BiasAddMatchesItsDefinition) {
  check_op({.op = bias_add,
            .reference = [](double x, double bias) { return x + bias; },
            .inputs = {{{3}, {3}}, {{0, 2}, {2}}, {{2, 3, 10}, {10}}},
            .dtypes = numeric_dtypes()});
}

TEST(Activations, ReluTakesIntegers) {
  EXPECT_TRUE(is_close(relu(constant({-3, 0, 9})), constant({0, 0, 9})));
  EXPECT_TRUE(is_close(relu6(constant({-3, 4, 9})), constant({0, 4, 6})));
}

TEST(Activations, BadOperandsThrowUnderTheNameThatWasCalled) {
  const Tensor integers = constant({1, 2});
  EXPECT_TRUE(throws<DTypeError>([&] { sigmoid(integers); }, {"sigmoid", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { softsign(integers); }, {"softsign", "int32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { relu6(constant({true})); }, {"relu6", "bool"}));
  EXPECT_TRUE(throws<ShapeError>([&] { bias_add(integers, constant({1})); },
                                 {"bias_add", "[1]", "[2]", "last axis"}));
  EXPECT_TRUE(throws<ShapeError>([&] { bias_add(1, integers); }, {"bias_add"}));
}

using FloatActivations = FloatTest;
INSTANTIATE_TEST_SUITE_P(In, FloatActivations, float_dtypes(), dtype_label);

TEST_P(FloatActivations, LimitsAreRight) {
  const Tensor x = floats({-kInfinity, -1000, 1000, kInfinity, kNan});
  EXPECT_TRUE(has_values(relu(x), {0, 0, 1000, kInfinity, kNan}, 0));
  EXPECT_TRUE(has_values(relu6(x), {0, 0, 6, 6, kNan}, 0));
  EXPECT_TRUE(has_values(leaky_relu(x, 0.5), {-kInfinity, -500, 1000, kInfinity, kNan}, 0));
  EXPECT_TRUE(has_values(elu(x), {-1, -1, 1000, kInfinity, kNan}, 0));
  EXPECT_TRUE(has_values(sigmoid(x), {0, 0, 1, 1, kNan}, 0));
  EXPECT_TRUE(has_values(tanh(x), {-1, -1, 1, 1, kNan}, 0));
  EXPECT_TRUE(has_values(softplus(x), {0, 0, 1000, kInfinity, kNan}, 0));
  EXPECT_TRUE(has_values(log_sigmoid(x), {-kInfinity, -1000, 0, 0, kNan}, 0));
}

TEST_P(FloatActivations, GradientsStayFiniteFarFromZero) {
  const Tensor x = floats({-1000, 1000});
  for (const auto rectifier : {relu, elu, gelu, approximate_gelu, silu, softplus}) {
    EXPECT_TRUE(has_values(gradient_at(rectifier, x), {0, 1}));
  }
  EXPECT_TRUE(has_values(gradient_at(sigmoid, x), {0, 0}));
  EXPECT_TRUE(has_values(gradient_at(tanh, x), {0, 0}));
  EXPECT_TRUE(has_values(gradient_at(log_sigmoid, x), {1, 0}));
}

TEST_P(FloatActivations, GradientsAtKinksFollowTensorFlow) {
  const Tensor zero = floats({0});
  EXPECT_TRUE(has_values(gradient_at(relu, zero), {0}));
  EXPECT_TRUE(has_values(gradient_at(relu6, floats({0, 6})), {0, 0}));
  EXPECT_TRUE(has_values(gradient_at([](auto& x) { return leaky_relu(x); }, zero), {0.2}));
  EXPECT_TRUE(has_values(gradient_at(elu, zero), {1}));
  EXPECT_TRUE(has_values(gradient_at(selu, zero), {1.0507009873554805}));
  EXPECT_TRUE(has_values(gradient_at(softsign, zero), {1}));
}

TEST(Crelu, KeepsBothSigns) { EXPECT_TRUE(has_values(crelu(constant({-1.0, 2.0})), {0, 2, 1, 0})); }

}  // namespace
}  // namespace tideflow::testing
