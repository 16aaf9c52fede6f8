#include "tideflow/ops/formulas.h"

#include <cmath>
#include <numbers>

#include "support/elementwise.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/rearranging.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/spectra.h"

namespace tideflow::testing {
namespace {

TEST(Formulas, LgammaMatchesTheStandardLibraryOnBothSidesOfZero) {
  check_op({.op = [](const Tensor& x) { return lgamma(x); },
            .reference = [](double x) { return std::lgamma(x); },
            .inputs = {{Input::of({-2.5, -0.3, 0.4, 1, 2, 7.5, 300}, {7})}}});
}

TEST(Formulas, DigammaOfOneIsMinusEulersConstant) {
  using std::numbers::egamma;
  const double at_half = -egamma - 2 * std::numbers::ln2;
  EXPECT_TRUE(has_values(digamma(constant({1.0, 2.0, 0.5, -0.5})),
                         {-egamma, 1 - egamma, at_half, at_half + 2}));
}

TEST(Formulas, TruncatingDivisionRoundsTowardsZero) {
  const Tensor x = constant({7, -7, 7, -7, -6});
  const Tensor y = constant({2, 2, -2, -2, 2});
  EXPECT_TRUE(has_values(truncatediv(x, y), {3, -3, -3, 3, -3}));
  EXPECT_TRUE(has_values(truncatemod(x, y), {1, -1, 1, -1, 0}));
}

TEST(Formulas, SaturateCastStopsAtTheLimits) {
  EXPECT_TRUE(has_values(saturate_cast(constant({-5, 9, 300}), uint8), {0, 9, 255}));
}

TEST(Formulas, AHistogramCountsOutliersInItsEnds) {
  const Tensor values = constant({-1.0F, 0.0F, 1.5F, 2.0F, 5.0F, 15.0F});
  EXPECT_TRUE(
      has_values(histogram_fixed_width(values, constant({0.0F, 5.0F}), 5), {2, 1, 1, 0, 2}));
  EXPECT_TRUE(throws<ValueError>([&] { histogram_fixed_width(values, constant({1.0F, 1.0F}), 5); },
                                 {"rising range"}));
}

TEST(Rearranging, StitchingUndoesPartitioning) {
  const Tensor owners = constant({1, 0, 2, 0});
  const Tensors parts = dynamic_partition(constant({10.0F, 20.0F, 30.0F, 40.0F}), owners, 3);
  EXPECT_TRUE(has_values(parts[0], {20, 40}));
  EXPECT_TRUE(
      has_values(dynamic_stitch(dynamic_partition(range(4), owners, 3), parts), {10, 20, 30, 40}));
  EXPECT_TRUE(throws<IndexError>([&] { dynamic_partition(range(4), owners, 2); }, {"2"}));
}

TEST(Rearranging, BlocksOfPixelsBecomeChannelsAndBack) {
  const Tensor image = reshape(range(8), {1, 2, 4, 1});
  EXPECT_TRUE(has_values(space_to_depth(image, 2), {0, 1, 4, 5, 2, 3, 6, 7}));
  EXPECT_TRUE(is_close(depth_to_space(space_to_depth(image, 2), 2), image));
  EXPECT_TRUE(throws<ShapeError>([&] { space_to_depth(image, 3); }, {"no multiple of 3"}));
}

TEST(Rearranging, OnlyAPermutationHasAnInverse) {
  EXPECT_TRUE(has_values(invert_permutation(constant({2, 0, 1})), {1, 2, 0}));
  EXPECT_TRUE(throws<ValueError>([] { invert_permutation(constant({0, 0})); }, {"permutation"}));
}

TEST(Spectra, EigenvaluesOfEitherSignRise) {
  const Tensor matrix = reshape(constant({1.0, 2.0, 2.0, -2.0}), {2, 2});
  const linalg::Eigensystem system = linalg::eigh(matrix);
  EXPECT_TRUE(has_values(system.values, {-3, 2}));
  EXPECT_TRUE(is_close(matmul(matrix, system.vectors), system.vectors * system.values));
  EXPECT_TRUE(has_values(linalg::matrix_rank(matrix), {2}));
  EXPECT_TRUE(has_values(linalg::matrix_rank(ones({3, 4})), {1}));
}

TEST(Formulas, AnInfinityIsCloseOnlyToItself) {
  EXPECT_TRUE(is_close(isclose(constant<double>({1.0, 1.0, kInfinity, 1.0, kNan}),
                               constant<double>({1.000001, 1.1, kInfinity, kInfinity, kNan})),
                       constant({true, false, true, false, false})));
}

TEST(Formulas, NumbersReplaceWhatIsNotFinite) {
  const Tensor x = constant<double>({kNan, kInfinity, -kInfinity, 2.0});
  EXPECT_TRUE(has_values(nan_to_num(x, {.nan = 1, .posinf = 9, .neginf = -9}), {1, 9, -9, 2}));
  EXPECT_TRUE(reduce_all(is_finite(nan_to_num(cast(x, float32)))).item<bool>());
}

TEST(Formulas, TheEuclideanNormOfThreeAndFourIsFive) {
  EXPECT_TRUE(has_values(reduce_euclidean_norm(constant({3.0, 4.0})), {5}));
}

}  // namespace
}  // namespace tideflow::testing
