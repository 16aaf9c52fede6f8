#include "tideflow/autodiff/jacobian.h"

#include "ops/tabulate.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"

namespace tideflow::testing {
namespace {

TEST(Jacobian, HasTheTargetsAxesAndThenTheSources) {
  const Tensor matrix = counting({2, 3});
  const Variable x(constant({1.0F, 2.0F, 3.0F}));
  GradientTape tape({.persistent = true});
  const Tensor y = matvec(matrix, square(x));
  EXPECT_TRUE(is_close(jacobian(tape, y, x), constant<float>({0, 4, 12, 6, 16, 30}, {2, 3})));
  EXPECT_FALSE(jacobian(tape, y, matrix).defined());
  EXPECT_EQ(jacobian(tape, counting({0}), x).shape(), (Shape{0, 3}));
}

TEST(Jacobian, KeepsTheExamplesOfAnUnknownBatchApart) {
  const auto body = [](const Tensors& in) {
    GradientTape tape({.persistent = true});
    tape.watch(in[0]);
    return batch_jacobian(tape, matmul(square(in[0]), counting({2, 3})), in[0]);
  };
  EXPECT_TRUE(is_close(with_unknown_sizes(body, {counting({2, 2})}),
                       constant<float>({0, 6, 0, 8, 0, 10, 0, 18, 4, 24, 8, 30}, {2, 3, 2})));
}

TEST(Jacobian, SaysWhatItNeeds) {
  const Tensor x = counting({2});
  GradientTape tape;
  tape.watch(x);
  const Tensor y = square(x);
  EXPECT_EQ(jacobian(tape, y, x).shape(), (Shape{2, 2}));
  EXPECT_TRUE(throws<StateError>([&] { jacobian(tape, y, x); }, {"jacobian", "persistent"}));
  EXPECT_TRUE(throws<ShapeError>([&] { batch_jacobian(tape, y, counting({3})); },
                                 {"batch_jacobian", "[2]", "[3]"}));
}

}  // namespace
}  // namespace tideflow::testing
