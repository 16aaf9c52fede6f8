#include "tideflow/ops/segments.h"

#include <algorithm>
#include <limits>

#include "ops/tabulate.h"
#include "support/line_references.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"

namespace tideflow::testing {
namespace {

using Reduce = double (*)(const Line&);

/// For data with rows of two. An empty segment gives 0.
NdArray by_segment(const NdArray& data, const NdArray& ids, std::int64_t count, Reduce reduce) {
  return tabulate({count, 2}, [&](const Ints& i) {
    Line members;
    for (Ints row : indices_of(ids.shape)) {
      if (index_at(ids, row) != i[0]) continue;
      row.push_back(i[1]);
      members.push_back(data.at(row));
    }
    return members.empty() ? 0 : reduce(members);
  });
}

void check_unsorted(Tensor (*op)(const Tensor&, const Tensor&, const Dim&), Reduce reduce) {
  check_op({.op = [&](const Tensor& data, const Tensor& ids) { return op(data, ids, 3); },
            .reference = [&](const NdArrays& in) { return by_segment(in[0], in[1], 3, reduce); },
            .inputs = {{{6, 2}, constant({2, 0, -1, 2, 1, 2})},
                       {{2, 2, 2}, constant<std::int64_t>({1, 0, 2, 0}, {2, 2})}}});
}

void check_sorted(const Op& op, Reduce reduce) {
  check_op({.op = op,
            .reference =
                [&](const NdArrays& in) {
                  return by_segment(in[0], in[1], in[1].values.empty() ? 0 : 4, reduce);
                },
            .inputs = {{{5, 2}, constant({1, 1, 3, 3, 3})}, {{0, 2}, zeros({0}, int32)}}});
}

TEST(UnsortedSegments, ReduceRowsAndDropNegativeIds) {
  check_unsorted(unsorted_segment_sum, sum_of);
  check_unsorted(unsorted_segment_mean, mean_of);
  check_unsorted(unsorted_segment_max, max_of);
  check_unsorted(unsorted_segment_min, min_of);
}

TEST(UnsortedSegments, FillEmptySegments) {
  const Tensor data = constant({3, 4});
  const Tensor ids = constant({1, 1});
  EXPECT_TRUE(is_close(unsorted_segment_sum(data, ids, 2), constant({0, 7})));
  EXPECT_TRUE(is_close(unsorted_segment_mean(data, ids, 2), constant({0.0, 3.5})));
  EXPECT_TRUE(is_close(unsorted_segment_min(data, ids, 2),
                       constant({std::numeric_limits<int>::max(), 3}), 0));
  EXPECT_TRUE(has_values(unsorted_segment_max(ones({2}), ids, 2),
                         {std::numeric_limits<float>::lowest(), 1}));
}

TEST(UnsortedSegments, ShareTheGradientAmongTies) {
  const Tensor data = constant({5.0F, 5.0F, 1.0F, 0.0F});
  GradientTape tape;
  tape.watch(data);
  EXPECT_TRUE(
      has_values(tape.gradient(unsorted_segment_max(data, constant({0, 0, 0, -1}), 1), data),
                 {0.5, 0.5, 0, 0}));
}

TEST(UnsortedSegments, RejectBadIds) {
  const Tensor data = zeros({2});
  EXPECT_TRUE(throws<IndexError>([&] { unsorted_segment_sum(data, constant({0, 3}), 3); },
                                 {"unsorted_segment_sum", "index 3", "[0, 3)"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { unsorted_segment_sum(data, constant({0}), 3); }, {"[1]", "[2]"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { unsorted_segment_sum(data, constant({0, 0}), -1); }, {"negative"}));
  EXPECT_TRUE(throws<DTypeError>([&] { unsorted_segment_sum(data, data, 3); }, {"segment ids"}));
}

TEST(SortedSegments, ReduceRowsAndGiveZeroForGaps) {
  check_sorted(segment_sum, sum_of);
  check_sorted(segment_mean, mean_of);
  check_sorted(segment_max, max_of);
  check_sorted(segment_min, min_of);
  EXPECT_TRUE(
      is_close(segment_mean(constant({1, 2, -1, -2}), constant({0, 0, 1, 1})), constant({1, -1})));
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(has_values(segment_max(constant({-infinity}), constant({1})), {0, -infinity}));
}

TEST(SortedSegments, RejectIdsOutOfOrder) {
  const auto compiled = function([](const Tensor& ids) { return segment_sum(zeros({2}), ids); });
  EXPECT_TRUE(throws<ValueError>([] { segment_sum(zeros({2}), constant({1, 0})); },
                                 {"segment_sum", "sorted", "0 follows 1"}));
  EXPECT_TRUE(throws<ValueError>([&] { compiled(constant({1, 0})); }, {"sorted"}));
  EXPECT_TRUE(throws<IndexError>([&] { compiled(constant({-1, 0})); }, {"-1", "negative"}));
  EXPECT_TRUE(throws<ShapeError>([&] { compiled(zeros({2, 1}, int32)); }, {"vector"}));
}

}  // namespace
}  // namespace tideflow::testing
