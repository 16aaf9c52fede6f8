#include "tideflow/ops/matrices.h"

#include <algorithm>
#include <utility>

#include "ops/tabulate.h"

namespace tideflow::testing {
namespace {

std::vector<Shape> matrix_shapes() {
  return {{3, 3}, {2, 4}, {2, 4, 3}, {0, 3}, {2, 0}, {0, 2, 2}};
}

Ints with_last_repeated(Ints list) {
  list.push_back(list.back());
  return list;
}

Ints with_last_two_swapped(Ints list) {
  std::swap(list.back(), list[list.size() - 2]);
  return list;
}

NdArray slow_diag_part(const NdArray& x) {
  Ints sizes(x.shape.begin(), x.shape.end() - 1);
  sizes.back() = std::min(x.shape[-2], x.shape[-1]);
  return tabulate(sizes, [&](const Ints& i) { return x.at(with_last_repeated(i)); });
}

TEST(Matrices, TransposeSwapsTheLastAxes) {
  check_op({.op = matrix_transpose,
            .reference =
                [](const NdArray& x) {
                  return tabulate(with_last_two_swapped(x.shape.sizes()),
                                  [&](const Ints& i) { return x.at(with_last_two_swapped(i)); });
                },
            .shapes = matrix_shapes()});
}

TEST(Matrices, DiagFillsTheDiagonal) {
  check_op({.op = diag,
            .reference =
                [](const NdArray& x) {
                  NdArray result(with_last_repeated(x.shape.sizes()));
                  for (const Ints& i : indices_of(x.shape))
                    result.at(with_last_repeated(i)) = x.at(i);
                  return result;
                },
            .shapes = {{0}, {1}, {3}, {2, 3}},
            .dtypes = plain_dtypes()});
  EXPECT_TRUE(has_values(diag(constant({kNan, kInfinity})), {kNan, 0, 0, kInfinity}));
}

TEST(Matrices, DiagPartReadsTheDiagonal) {
  check_op({.op = diag_part,
            .reference = slow_diag_part,
            .shapes = matrix_shapes(),
            .dtypes = plain_dtypes()});
}

TEST(Matrices, TraceSumsTheDiagonal) {
  check_op({.op = trace,
            .reference =
                [](const NdArray& x) {
                  const NdArray diagonal = slow_diag_part(x);
                  NdArray sum(Ints(x.shape.begin(), x.shape.end() - 2));
                  for (const Ints& i : indices_of(diagonal.shape)) {
                    sum.at(Ints(i.begin(), i.end() - 1)) += diagonal.at(i);
                  }
                  return sum;
                },
            .shapes = matrix_shapes(),
            .dtypes = {float32, float64, int32}});
}

TEST(Matrices, BandPartKeepsTheBand) {
  for (const Ints& band : {Ints{-1, 0}, Ints{0, -1}, Ints{1, 2}, Ints{-1, 9}}) {
    const auto reference = [&](const NdArray& x) {
      return tabulate(x.shape, [&](const Ints& i) {
        const std::int64_t below = i[i.size() - 2] - i.back();
        const bool kept = (band[0] < 0 || below <= band[0]) && (band[1] < 0 || -below <= band[1]);
        return kept ? x.at(i) : 0;
      });
    };
    check_op({.op = [&](const Tensor& x) { return band_part(x, band[0], band[1]); },
              .reference = reference,
              .shapes = matrix_shapes()});
  }
}

TEST(Matrices, TooFewAxesAreRefused) {
  EXPECT_TRUE(throws<ShapeError>([] { diag(1.0); }, {"diag", "vector", "float32[]"}));
  EXPECT_TRUE(throws<ShapeError>([] { trace(counting({3})); }, {"trace", "matrix", "[3]"}));
  EXPECT_TRUE(throws<ShapeError>([] { band_part(counting({3}), 0, 0); }, {"band_part", "matrix"}));
}

TEST(Triangles, MayLeaveOutTheMainDiagonal) {
  const Tensor x = constant({1, 2, 3, 4, 5, 6}, {2, 3});
  EXPECT_TRUE(has_values(tril(x), {1, 0, 0, 4, 5, 0}));
  EXPECT_TRUE(has_values(tril(x, -1), {0, 0, 0, 4, 0, 0}));
  EXPECT_TRUE(has_values(triu(x, 1), {0, 2, 3, 0, 0, 6}));
  EXPECT_TRUE(throws<ShapeError>([] { triu(constant({1, 2})); }, {"triu", "a matrix"}));
}

}  // namespace
}  // namespace tideflow::testing
