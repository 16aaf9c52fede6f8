#include "tideflow/ops/debugging.h"

#include <cmath>

#include "support/check_op.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

TEST(CheckNumerics, PassesFiniteValuesThrough) {
  check_op({.op = [](const Tensor& x) { return check_numerics(x, "fine"); },
            .reference = [](double x) { return x; },
            .shapes = {{}, {0}, {3, 67}}});
}

TEST(CheckNumerics, SaysWhatItFound) {
  const auto check = [](double value) { check_numerics(constant({1.0, value}), "the loss"); };
  EXPECT_TRUE(throws<NumericsError>([&] { check(std::nan("")); }, {"the loss", "found NaN in"}));
  EXPECT_TRUE(throws<NumericsError>([&] { check(-HUGE_VAL); }, {"the loss", "found infinity in"}));
  EXPECT_TRUE(throws<DTypeError>([] { check_numerics(constant({1}), ""); }, {"int32"}));
}

TEST(CheckNumerics, NamesTheOpItsScopeAndTheVariableEvenIfUnused) {
  const Variable weights(constant({1.0F, 2.0F}), {.name = "weights"});
  const auto step = [&] {
    const NameScope scope("head");
    check_numerics(log(weights), "activations");
  };
  const auto compiled = function(step);
  compiled();
  weights.assign(constant({1.0F, -2.0F}));
  EXPECT_TRUE(throws<NumericsError>(step, {"activations", "NaN", "log", "head", "weights"}));
  EXPECT_TRUE(throws<NumericsError>(compiled, {"activations", "NaN", "log", "head", "weights"}));
}

TEST(CheckNumerics, ChecksTheGradientToo) {
  const Tensor x = constant({0.0F});
  GradientTape tape;
  tape.watch(x);
  const Tensor root = sqrt(check_numerics(x, "input"));
  EXPECT_TRUE(
      throws<NumericsError>([&] { tape.gradient(root, x); }, {"input", "infinity", "gradient"}));
}

}  // namespace
}  // namespace tideflow::testing
