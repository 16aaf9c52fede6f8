#include "tideflow/ops/trigonometry.h"

#include <cmath>
#include <numbers>

#include "support/elementwise.h"

namespace tideflow::testing {
namespace {

TEST(Trigonometry, InversesMatchTheirDefinitions) {
  check_unary(asin, [](double x) { return std::atan2(x, std::sqrt(1 - x * x)); }, {-0.9, 0.9});
  check_unary(acos, [](double x) { return std::atan2(std::sqrt(1 - x * x), x); }, {-0.9, 0.9});
}

TEST(Trigonometry, HyperbolicFunctionsMatchTheirDefinitions) {
  check_unary(sinh, [](double x) { return (std::exp(x) - std::exp(-x)) / 2; }, {-3, 3});
  check_unary(cosh, [](double x) { return (std::exp(x) + std::exp(-x)) / 2; }, {-3, 3});
  check_unary(asinh, [](double x) { return std::log(x + std::sqrt(x * x + 1)); });
  check_unary(acosh, [](double x) { return std::log(x + std::sqrt(x * x - 1)); }, {1.2, 9});
  check_unary(atanh, [](double x) { return std::log((1 + x) / (1 - x)) / 2; }, {-0.9, 0.9});
}

TEST(Trigonometry, StaysAccurateAtExtremes) {
  const Tensor tiny = constant({1e-20F});
  for (const Tensor& y : {asin(tiny), sinh(tiny), asinh(tiny), atanh(tiny)}) {
    EXPECT_TRUE(has_values(y / tiny, {1}));
  }
  const Tensor huge = constant({1e30F});
  for (const auto op : {asinh, acosh}) {
    EXPECT_TRUE(has_values(op(huge), {std::numbers::ln2 + 30 * std::numbers::ln10}));
    EXPECT_TRUE(has_values(gradient_at(op, huge) * huge, {1}, 1e-5));
  }
  // exp(89) overflows float32, but half of it does not.
  EXPECT_TRUE(has_values(cosh(constant({89.0F})), {std::exp(89.0) / 2}));
}

TEST(Trigonometry, IsNanOutsideTheDomain) {
  EXPECT_TRUE(has_values(asin(constant({1.5F})), {kNan}));
  EXPECT_TRUE(has_values(acosh(constant({0.5F, 1.0F})), {kNan, 0}));
  EXPECT_TRUE(has_values(atanh(constant({-1.0F, 2.0F})), {-kInfinity, kNan}));
}

}  // namespace
}  // namespace tideflow::testing
