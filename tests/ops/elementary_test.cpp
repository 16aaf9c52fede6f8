#include <cmath>
#include <numbers>

#include "support/elementwise.h"
#include "tideflow/ops/activations.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

TEST(Elementary, RootsMatchTheirDefinitions) {
  check_unary(reciprocal, [](double x) { return 1 / x; }, {-5, -0.2});
  check_unary(sqrt, [](double x) { return std::sqrt(x); }, {0.2, 9});
  check_unary(rsqrt, [](double x) { return 1 / std::sqrt(x); }, {0.2, 9});
}

TEST(Elementary, ExponentialsAndLogarithmsMatchTheirDefinitions) {
  check_unary(exp, [](double x) { return std::exp(x); }, {-4, 3});
  check_unary(expm1, [](double x) { return std::expm1(x); }, {-4, 3});
  check_unary(log, [](double x) { return std::log(x); }, {0.2, 9});
  check_unary(log1p, [](double x) { return std::log1p(x); }, {-0.8, 9});
  check_unary(erf, [](double x) { return std::erf(x); }, {-4, 4});
}

TEST(Elementary, TrigonometryMatchesItsDefinitions) {
  check_unary(sin, [](double x) { return std::sin(x); }, {-9, 9});
  check_unary(cos, [](double x) { return std::cos(x); }, {-9, 9});
  check_unary(tan, [](double x) { return std::tan(x); }, {-1.3, 1.3});
  check_unary(atan, [](double x) { return std::atan(x); }, {-9, 9});
  check_op({.op = atan2,
            .reference = [](double y, double x) { return std::atan2(y, x); },
            .inputs = binary_inputs(),
            .range = {0.3, 2}});
}

TEST(Elementary, IntegersAreRefused) {
  EXPECT_TRUE(throws<DTypeError>([] { sqrt(constant({4})); }, {"sqrt", "int32", "Cast"}));
  EXPECT_TRUE(throws<DTypeError>([] { atan2(constant({4}), 1); }, {"atan2", "int32"}));
}

using FloatElementary = FloatTest;
INSTANTIATE_TEST_SUITE_P(In, FloatElementary, float_dtypes(), dtype_label);

TEST_P(FloatElementary, LimitsAreRight) {
  const Tensor x = floats({-kInfinity, -1000, -1, 0, kInfinity, kNan});
  const double inverse_e = 1 / std::numbers::e;
  EXPECT_TRUE(has_values(exp(x), {0, 0, inverse_e, 1, kInfinity, kNan}));
  EXPECT_TRUE(has_values(expm1(x), {-1, -1, inverse_e - 1, 0, kInfinity, kNan}));
  EXPECT_TRUE(has_values(log(x), {kNan, kNan, kNan, -kInfinity, kInfinity, kNan}));
  EXPECT_TRUE(has_values(log1p(x), {kNan, kNan, -kInfinity, 0, kInfinity, kNan}));
  EXPECT_TRUE(has_values(sqrt(x), {kNan, kNan, kNan, 0, kInfinity, kNan}));
  EXPECT_TRUE(has_values(rsqrt(x), {kNan, kNan, kNan, kInfinity, 0, kNan}));
  EXPECT_TRUE(has_values(reciprocal(x), {0, -0.001, -1, kInfinity, 0, kNan}));
  EXPECT_TRUE(has_values(erf(x), {-1, -1, std::erf(-1.0), 0, 1, kNan}));
  EXPECT_TRUE(has_values(exp(floats({1000})), {kInfinity}));
  EXPECT_TRUE(has_values(log(floats({-0.0})), {-kInfinity}));
}

Tensor guarded(const Tensor& x) { return where(x > 0, sqrt(x) + 1 / x, x); }

TEST_P(FloatElementary, TheBranchNotChosenCannotSpoilAGradient) {
  const Tensor x = floats({-1, 0, 4});
  const auto gradient = [](const Tensor& t) { return gradient_at(guarded, t); };
  EXPECT_TRUE(has_values(gradient(x), {1, 1, 0.1875}));
  EXPECT_TRUE(has_values(function(gradient)(x), {1, 1, 0.1875}));
  EXPECT_TRUE(has_values(gradient_at(gradient, floats({-1, 0, 1})), {0, 0, 1.75}));
}

TEST_P(FloatElementary, AZeroUpstreamGradientStaysZero) {
  const std::vector<std::function<Tensor(const Tensor&)>> branches = {
      log,
      log1p,
      rsqrt,
      reciprocal,
      [](const Tensor& x) { return pow(x, 0.5); },
      [](const Tensor& x) { return pow(x, x); },
      [](const Tensor& x) { return x * log(x); },
      [](const Tensor& x) { return x / x; },  // NOLINT(misc-redundant-expression): 0 / 0
      [](const Tensor& x) { return exp(x * -1000) + expm1(x * -1000); },
      [](const Tensor& x) { return square(tanh(sqrt(x)) + sigmoid(log(x))); },
  };
  for (const auto& branch : branches) {
    const auto masked = [&](const Tensor& x) { return where(x > 0, branch(x), x * 3); };
    EXPECT_TRUE(has_values(gradient_at(masked, floats({-2, -1, 0})), {3, 3, 3}))
        << "branch " << &branch - branches.data();
  }
}

TEST_P(FloatElementary, ANanInTheChosenBranchStillShows) {
  const auto chosen = [](const Tensor& x) { return where(x < 1, sqrt(x), x); };
  EXPECT_TRUE(has_values(gradient_at(chosen, floats({-1, 0, 4})), {kNan, kInfinity, 1}));
  const auto product = [](const Tensor& x) { return x * log(x); };
  EXPECT_TRUE(has_values(gradient_at(product, floats({-1})), {kNan}));
}

// The guard must not hide how a gradient changes with an upstream gradient that happens to be zero.
TEST_P(FloatElementary, SecondDerivativesHoldWhereTheFirstIsZero) {
  const auto second = [](const std::function<Tensor(const Tensor&)>& inner, double at) {
    const auto loss = [&](const Tensor& x) { return square(inner(x) - inner(floats({at}))); };
    return gradient_at([&](const Tensor& x) { return gradient_at(loss, x); }, floats({at}));
  };
  EXPECT_TRUE(has_values(second(log, 2), {0.5}));
  EXPECT_TRUE(has_values(second(sqrt, 4), {0.125}));
  EXPECT_TRUE(has_values(second(exp, 0), {2}));
  EXPECT_TRUE(has_values(second(tanh, 0), {2}));
  EXPECT_TRUE(has_values(second(sigmoid, 0), {0.125}));
}

}  // namespace
}  // namespace tideflow::testing
