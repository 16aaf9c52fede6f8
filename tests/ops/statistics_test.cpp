#include "tideflow/ops/statistics.h"

#include "ops/tabulate.h"

namespace tideflow::testing {
namespace {

TEST(Statistics, MomentsMatchTheirDefinitions) {
  const auto reference = [](const NdArray& x) {
    NdArray mean(Shape{x.shape[1]});
    NdArray variance(mean.shape);
    const auto rows = static_cast<double>(x.shape[0]);
    for (const Ints& i : indices_of(x.shape)) mean.at({i[1]}) += x.at(i) / rows;
    for (const Ints& i : indices_of(x.shape)) {
      const double distance = x.at(i) - mean.at({i[1]});
      variance.at({i[1]}) += distance * distance / rows;
    }
    return NdArrays{mean, variance};
  };
  const auto op = [](const Tensor& x) {
    const auto [mean, variance] = moments(x, 0);
    return Tensors{mean, variance};
  };
  check_op({.op = op, .reference = reference, .shapes = {{5, 3}, {1, 2}}});
  EXPECT_TRUE(throws<DTypeError>([] { moments(constant({1}), 0); }, {"moments", "int32"}));
}

TEST(Statistics, BincountSumsWeights) {
  const auto op = [](const Tensor& weights, const Tensor& values) {
    return bincount(values, {.weights = weights, .minlength = 4, .maxlength = 4});
  };
  const auto reference = [](const NdArrays& in) {
    NdArray totals(Shape{4});
    for (const Ints& i : indices_of(in[0].shape)) {
      if (in[1].at(i) < 4) totals.at({index_at(in[1], i)}) += in[0].at(i);
    }
    return totals;
  };
  check_op(
      {.op = op,
       .reference = reference,
       .inputs = {{{5}, constant({3, 0, 9, 3, 4})}, {{2, 2}, constant({1, 1, 0, 1}, {2, 2})}}});
}

TEST(Statistics, BincountFindsItsLength) {
  const Tensor values = constant({1, 3, 1});
  const auto count = [](const Tensors& in) { return bincount(in[0]); };
  EXPECT_TRUE(is_close(with_unknown_sizes(count, {values}), constant({0, 2, 0, 1})));
  EXPECT_TRUE(has_values(bincount(values, {.minlength = 5}), {0, 2, 0, 1, 0}));
  EXPECT_TRUE(has_values(bincount(values, {.maxlength = 2}), {0, 2}));
  EXPECT_TRUE(has_values(bincount(values, {.maxlength = 9}), {0, 2, 0, 1}));
  EXPECT_TRUE(has_values(bincount(constant({kLargestInt64}), {.maxlength = 2}), {0, 0}));
  EXPECT_EQ(bincount(constant(std::vector<int>{})).shape(), Shape{0});
}

TEST(Statistics, BincountRefusesBadInput) {
  EXPECT_TRUE(throws<IndexError>([] { bincount(constant({2, -3})); }, {"bincount", "-3"}));
  EXPECT_TRUE(throws<DTypeError>([] { bincount(counting({2})); }, {"bincount", "float32"}));
  EXPECT_TRUE(throws<ValueError>([] { bincount(1, {.maxlength = -1}); }, {"maxlength", "-1"}));
  EXPECT_TRUE(throws<ShapeError>([] { bincount(constant({1, 2}), {.weights = counting({3})}); },
                                 {"weights", "[3]", "[2]"}));
  EXPECT_THROW(bincount(constant({kLargestInt64})), AllocationError);
}

TEST(Statistics, UniqueWithCountsCountsEachValue) {
  const Tensor x = constant({7, 2, 7, 7, 5, 2});
  const auto [values, indices, counts] = unique_with_counts(x);
  EXPECT_TRUE(is_close(values, constant({7, 2, 5})));
  EXPECT_TRUE(is_close(indices, constant({0, 1, 0, 0, 2, 1})));
  EXPECT_TRUE(is_close(counts, constant({3, 2, 1})));
  const auto count = [](const Tensors& in) { return unique_with_counts(in[0], int64).counts; };
  EXPECT_TRUE(is_close(with_unknown_sizes(count, {x}), constant(Ints{3, 2, 1})));
}

TEST(Statistics, SearchsortedCountsTheElementsBefore) {
  const Input rows = Input::of({-1, 0, 0, 1, -2, -2, 1, 1}, {2, 4});
  for (const Side side : {Side::left, Side::right}) {
    const auto reference = [side](const NdArrays& in) {
      return tabulate(in[1].shape, [&](const Ints& i) {
        int before = 0;
        for (std::int64_t column = 0; column < in[0].shape[1]; ++column) {
          const double x = in[0].at({i[0], column});
          if (x < in[1].at(i) || (side == Side::right && x == in[1].at(i))) ++before;
        }
        return before;
      });
    };
    check_op({.op = [side](const Tensor& a, const Tensor& b) { return searchsorted(a, b, side); },
              .reference = reference,
              .inputs = {{rows, {2, 9}}, {rows, rows}, {rows, {2, 0}}, {{2, 0}, {2, 3}}},
              .dtypes = {float32, float64, int32, int64},
              .output_dtypes = {int32},
              .derivatives = 0});
  }
}

TEST(Statistics, SearchsortedPutsNanLastAndChecksShapes) {
  EXPECT_TRUE(has_values(searchsorted(constant({0.0F, kInfinity, kNan}), constant({kNan})), {2}));
  EXPECT_TRUE(throws<ShapeError>([] { searchsorted(counting({2, 3}), counting({3, 3})); },
                                 {"searchsorted", "[2, 3]", "[3, 3]"}));
}

}  // namespace
}  // namespace tideflow::testing
