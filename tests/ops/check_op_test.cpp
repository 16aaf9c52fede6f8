// Every op test trusts the harness, so it is shown ops that are wrong in one way each.
#include "support/check_op.h"

#include <gtest/gtest-spi.h>

#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow::testing {
namespace {

/// What the harness has against `op` as a way to square a vector.
std::string complaints_about(const Op& op, int derivatives = 2) {
  ::testing::TestPartResultArray results;
  {
    const ::testing::ScopedFakeTestPartResultReporter reporter(&results);
    check_op({.op = op,
              .reference = [](double x) { return x * x; },
              .shapes = {{40}},
              .derivatives = derivatives});
  }
  std::string complaints;
  for (int i = 0; i < results.size(); ++i) complaints += results.GetTestPartResult(i).message();
  return complaints;
}

TEST(CheckOp, AcceptsARightOp) { EXPECT_EQ(complaints_about(square), ""); }

TEST(CheckOp, FindsAWrongValue) {
  const auto op = [](const Tensor& x) { return x * x + 1e-4; };
  EXPECT_TRUE(has_words(complaints_about(op), {"against the reference"}));
}

TEST(CheckOp, FindsAGradientThatIsWrongInOneElement) {
  const auto op = [](const Tensor& x) {
    std::vector<bool> cut(40);
    cut[17] = true;
    return where(constant(cut), stop_gradient(x * x), x * x);
  };
  EXPECT_TRUE(has_words(complaints_about(op, 1), {"differences give"}));
}

TEST(CheckOp, FindsAWrongSecondDerivative) {
  const auto op = [](const Tensor& x) {
    const Tensor fixed = stop_gradient(x);
    return fixed * (2 * x - fixed);
  };
  EXPECT_EQ(complaints_about(op, 1), "");
  EXPECT_TRUE(has_words(complaints_about(op), {"differences give"}));
}

TEST(CheckOp, FindsAnOpThatDiffersWhenTraced) {
  const auto op = [](const Tensor& x) { return executing_eagerly() ? x * x : x; };
  EXPECT_TRUE(has_words(complaints_about(op), {"compiled, result 0"}));
}

TEST(CheckOp, FindsAnOpThatReliesOnStaticSizes) {
  const auto op = [](const Tensor& x) { return x * x * (x.shape()[0] / 40); };
  EXPECT_TRUE(has_words(complaints_about(op), {"unknown sizes"}));
}

}  // namespace
}  // namespace tideflow::testing
