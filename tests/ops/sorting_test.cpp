#include "tideflow/ops/sorting.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "support/check_op.h"
#include "support/line_references.h"
#include "tideflow/ops/creation.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

/// The first `count` sorted values along `axis`, and their positions.
NdArrays sorted(const NdArray& x, std::int64_t axis, std::int64_t count, Direction direction) {
  const auto positions = [=](const Line& line) {
    Line order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return direction == Direction::ascending ? line[a] < line[b] : line[a] > line[b];
    });
    return order;
  };
  const auto values = [&](const Line& line) {
    Line result = positions(line);
    for (double& entry : result) entry = line[static_cast<std::size_t>(entry)];
    return result;
  };
  return {map_lines(x, axis, count, values), map_lines(x, axis, count, positions)};
}

TEST(TopK, MatchesAStableSort) {
  for (const std::int64_t k : {0, 1, 3, 5}) {
    for (const DType dtype : {float32, float64, int32, int64, uint8}) {
      check_op(
          {.op =
               [k](const Tensor& x) {
                 const auto [values, indices] = top_k(x, k);
                 return Tensors{values, indices};
               },
           .reference = [k](const NdArray& x) { return sorted(x, -1, k, Direction::descending); },
           .shapes = {{5}, {2, 2, 70}, {0, 5}},
           .dtypes = {dtype},
           .output_dtypes = {dtype, int32}});
    }
  }
}

TEST(SortAndArgsort, MatchAStableSort) {
  for (const Direction direction : {Direction::ascending, Direction::descending}) {
    for (const std::int64_t axis : {0, -1}) {
      check_op({.op =
                    [=](const Tensor& x) {
                      return Tensors{argsort(x, axis, direction), sort(x, axis, direction)};
                    },
                .reference =
                    [=](const NdArray& x) {
                      const NdArrays both = sorted(x, axis, x.shape[axis], direction);
                      return NdArrays{both[1], both[0]};
                    },
                .shapes = {{0}, {1}, {4, 2, 25}},
                .dtypes = {float32, float64, int32},
                .output_dtypes = {int32}});
    }
  }
}

TEST(Argsort, IsRightWhenSplitAmongWorkers) {
  const Tensor x = random_tensor({7, 900}, int32, 1, {-50, 50});
  EXPECT_TRUE(
      has_values(argsort(x), sorted(NdArray::of(x), 1, 900, Direction::ascending)[1].values));
}

TEST(Sorting, PutsNanAboveInfinityAndTreatsZerosAlike) {
  const Tensor x = constant<float>({0, kNan, -kInfinity, -0.0F, kInfinity, -kNan, -1});
  EXPECT_TRUE(has_values(argsort(x), {2, 6, 0, 3, 4, 1, 5}));
  EXPECT_TRUE(has_values(top_k(x, 5).indices, {1, 5, 4, 0, 3}));
}

TEST(Sorting, TellsLargeIntegersApart) {
  constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();
  EXPECT_TRUE(has_values(argsort(constant({kHighest, kHighest - 1, -kHighest - 1})), {2, 1, 0}));
}

TEST(TopK, TakesAComputedK) {
  const auto best =
      function([](const Tensor& x, const Tensor& k) { return top_k(x, k, int64).indices; });
  const Tensor x = constant({1.0F, 9.0F, 5.0F});
  EXPECT_TRUE(is_close(best(x, scalar(2, int32)), constant<std::int64_t>({1, 2})));
  EXPECT_TRUE(is_close(best(x, scalar(1, int32)), constant<std::int64_t>({1})));
  EXPECT_TRUE(throws<ShapeError>([&] { best(x, scalar(4, int32)); }, {"k is 4", "only 3"}));
}

TEST(InTopK, MatchesItsDefinition) {
  check_op({.op = [](const Tensor& targets, const Tensor& x) { return in_top_k(targets, x, 2); },
            .reference =
                [](const NdArrays& in) {
                  const NdArray best = sorted(in[1], 1, 2, Direction::descending)[1];
                  NdArray found(in[0].shape);
                  for (std::int64_t row = 0; row < found.shape[0]; ++row) {
                    const double target = in[0].at({row});
                    found.at({row}) =
                        target == best.at({row, 0}) || target == best.at({row, 1}) ? 1 : 0;
                  }
                  return found;
                },
            .inputs = {{random_tensor({30}, int32, 5, {0, 4}), {30, 4}}},
            .output_dtypes = {boolean}});
}

TEST(InTopK, CountsTiesButNotNan) {
  const Tensor scores = constant<float>({1, 1, 1, 9, kNan, 0}, {2, 3});
  EXPECT_TRUE(has_values(in_top_k(constant({2, 0}), scores, 1), {1, 0}));
}

TEST(Sorting, NamesWhatIsWrong) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { top_k(x, 4); }, {"top_k", "k is 4", "float32[2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { top_k(x, -1); }, {"top_k", "negative"}));
  EXPECT_TRUE(throws<ShapeError>([&] { sort(x, 2); }, {"sort", "axis 2"}));
  EXPECT_THROW(top_k(zeros({})), ShapeError);
  EXPECT_TRUE(throws<DTypeError>([] { argsort(constant({true})); }, {"argsort", "bool"}));
  EXPECT_TRUE(throws<IndexError>([&] { in_top_k(constant({0, 3}), x, 1); }, {"label 3", "[0, 3)"}));
}

TEST(Order, EqualNeighboursDoNotIncreaseStrictly) {
  EXPECT_TRUE(is_non_decreasing(constant({1, 2, 2, 3}, {2, 2})).item<bool>());
  EXPECT_FALSE(is_non_decreasing(constant({2, 1})).item<bool>());
  EXPECT_FALSE(is_strictly_increasing(constant({1, 2, 2})).item<bool>());
  EXPECT_TRUE(is_strictly_increasing(scalar(1, int32)).item<bool>());
}

}  // namespace
}  // namespace tideflow::testing
