// Gradients are compared with TensorFlow's in python/differential/test_linalg.py.
#include "tideflow/ops/linalg.h"

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::testing {
namespace {

TEST(Linalg, GivesKnownAnswers) {
  const Tensor a = constant({4.0F, 2.0F, 2.0F, 5.0F}, {2, 2});
  EXPECT_TRUE(has_values(linalg::pinv(ones({2, 2})), {0.25, 0.25, 0.25, 0.25}));
  EXPECT_TRUE(has_values(linalg::cholesky(a), {2, 0, 1, 2}));
  EXPECT_TRUE(has_values(linalg::solve(a, constant({8.0F, 12.0F}, {2, 1})), {1, 2}));
  EXPECT_TRUE(has_values(linalg::det(a), {16}));
  EXPECT_TRUE(has_values(linalg::det(ones({2, 2})), {0}));
  EXPECT_TRUE(has_values(linalg::singular_values(constant({0.0, -3.0, 4.0, 0.0}, {2, 2})), {4, 3}));
}

TEST(Linalg, FactorsMultiplyBack) {
  for (const Shape& shape : {Shape{40, 25}, {2, 3, 20}, {1, 1}, {0, 3}, {3, 0}, {0, 2, 2}}) {
    const Tensor x = random::normal(shape, {}, RandomStream(1));
    const auto [q, r] = linalg::qr(x);
    EXPECT_TRUE(is_close(matmul(q, r), x, 1e-5));
    const auto [s, u, v] = linalg::svd(x);
    EXPECT_TRUE(is_close(matmul(u * expand_dims(s, -2), v, {.transpose_b = true}), x, 1e-5));
    EXPECT_TRUE(is_close(matmul(x, matmul(linalg::pinv(x), x)), x, 1e-5));
  }
}

TEST(Linalg, LeastSquaresTakesTheShortestSolutionOfADeficientMatrix) {
  const Tensor column = constant({0.1F, 0.7F, 1.3F}, {3, 1});
  const Tensor twice = concat({column, column * 3}, 1);
  EXPECT_TRUE(has_values(linalg::lstsq(twice, column * 10), {1, 3}, 1e-5));
}

TEST(Linalg, LstsqTakesColumnsInAnyUnits) {
  // y = 2e-7 * a + 3 * b
  const Tensor x = constant({1e7F, 1.0F, 2e7F, 0.0F, 3e7F, 1.0F, 4e7F, 0.0F}, {4, 2});
  const Tensor y = constant({5.0F, 4.0F, 9.0F, 8.0F}, {4, 1});
  EXPECT_TRUE(has_values(linalg::lstsq(x, y) * constant({1e7F, 1.0F}, {2, 1}), {2, 3}, 1e-5));
}

TEST(Linalg, RefusesAMatrixThatOnlyRoundingKeepsFromBeingSingular) {
  const Tensor counting = reshape(range(1, 10, 1, float32), {3, 3});
  EXPECT_TRUE(throws<ValueError>([&] { linalg::inv(counting); }, {"not invertible"}));
  const Tensor uneven = constant({1e-20, 0.0, 0.0, 1e20}, {2, 2});
  EXPECT_TRUE(has_values(matmul(linalg::inv(uneven), uneven), {1, 0, 0, 1}));
}

TEST(Linalg, PinvHasAGradientWhereSingularValuesAreEqual) {
  const Variable x(eye(2));
  GradientTape tape;
  EXPECT_TRUE(has_values(tape.gradient(reduce_sum(linalg::pinv(x)), x), {-1, -1, -1, -1}));
}

TEST(Linalg, NamesWhatIsWrong) {
  const Tensor singular = ones({2, 2});
  EXPECT_TRUE(throws<ValueError>([&] { linalg::inv(singular); }, {"inv", "not invertible"}));
  EXPECT_TRUE(throws<ValueError>([&] { linalg::cholesky(-singular); }, {"positive definite"}));
  EXPECT_TRUE(throws<ShapeError>([] { linalg::cholesky(ones({2, 3})); }, {"square", "[2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { linalg::solve(singular, ones({3, 1})); }, {"rows"}));
  EXPECT_TRUE(throws<ShapeError>([&] { linalg::lstsq(singular, ones({2})); }, {"lstsq", "matrix"}));
  EXPECT_TRUE(throws<DTypeError>([] { linalg::svd(ones({2, 2}, int32)); }, {"svd", "int32"}));
  EXPECT_TRUE(has_values(linalg::singular_values(singular * kNan), {kNan, kNan}));
}

TEST(Logdet, IsTheLogarithmOfTheDeterminant) {
  EXPECT_TRUE(has_values(exp(linalg::logdet(constant({2.0, 1.0, 1.0, 3.0}, {2, 2}))), {5}));
}

}  // namespace
}  // namespace tideflow::testing
