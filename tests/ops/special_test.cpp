#include "tideflow/ops/special.h"

#include <cmath>

#include "support/elementwise.h"

namespace tideflow::testing {
namespace {

TEST(Special, ErfcComplementsErfAndKeepsItsTail) {
  check_unary(erfc, [](double x) { return 1 - std::erf(x); }, {-4, 4});
  EXPECT_TRUE(has_values(erfc(constant({6.0F})) * 1e17, {2.1519736712}));
}

TEST(Special, XlogyMatchesItsDefinition) {
  check_op({.op = xlogy,
            .reference = [](double x, double y) { return x * std::log(y); },
            .inputs = binary_inputs({0.3, 4})});
}

TEST(Special, XlogyOfZeroIsZero) {
  const Tensor y = constant({0.0F, -1.0F, kNan, kInfinity});
  EXPECT_TRUE(has_values(xlogy(0, y), {0, 0, 0, 0}));
  EXPECT_TRUE(
      has_values(gradient_at([](const Tensor& t) { return xlogy(0, t); }, y), {0, 0, 0, 0}));
  EXPECT_TRUE(throws<DTypeError>([] { xlogy(constant({1}), 2); }, {"xlogy", "int32"}));
}

}  // namespace
}  // namespace tideflow::testing
