// NumPy's indexing. The tensors count from zero, so an expected value is also a flat position.
#include <algorithm>
#include <limits>

#include "ops/tabulate.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/variables.h"

namespace tideflow::testing {
namespace {

/// Checks reading, its derivatives, and writing, of a [2, 3, 4] tensor.
void check_selection(const std::vector<Index>& indices, const Shape& shape, const Ints& positions) {
  SCOPED_TRACE(::testing::PrintToString(positions));
  const Shape source = {2, 3, 4};
  check_op({.op = [&](const Tensor& x) { return subscript(x, indices); },
            .reference =
                [&](const NdArray& x) {
                  NdArray part(shape);
                  for (std::size_t i = 0; i < positions.size(); ++i)
                    part.values[i] = x.values[positions[i]];
                  return part;
                },
            .shapes = {source},
            .dtypes = {float64}});

  std::vector<double> written(source.size(), -1);
  for (std::size_t i = 0; i < positions.size(); ++i) written[positions[i]] = static_cast<double>(i);
  const Variable variable(fill(source, -1.0));
  assign_at(variable, indices, counting(shape));
  EXPECT_TRUE(has_values(variable, written));
}

/// The positions that Python's slice takes from a list of this size.
std::vector<double> python_slice(int size, int start, int stop, int step) {
  std::vector<double> taken;
  const int first = start < 0 ? start + size : start;
  const int end = stop < 0 ? stop + size : stop;
  for (int i = step > 0 ? std::max(first, 0) : std::min(first, size - 1);
       i >= 0 && i < size && (step > 0 ? i < end : i > end); i += step) {
    taken.push_back(i);
  }
  return taken;
}

TEST(Subscript, TakesPositionsAndSlices) {
  check_selection({1, -1, 2}, {}, {22});
  check_selection({0, 1}, {4}, {4, 5, 6, 7});
  check_selection({kEllipsis, -1}, {2, 3}, {3, 7, 11, 15, 19, 23});
  check_selection({Slice{}, Slice{1, 2}, Slice{.step = -2}}, {2, 1, 2}, {7, 5, 19, 17});
  check_selection({kNewAxis, 1, kEllipsis, kNewAxis, 0}, {1, 3, 1}, {12, 16, 20});
  check_selection({scalar(1, int32), Slice{.stop = -2}, Slice{2, 100}}, {1, 2}, {14, 15});
  check_selection({Slice{1, 1}}, {0, 3, 4}, {});
}

TEST(Subscript, PlacesGatheredAxesAsNumPyDoes) {
  const Tensor pair = constant({-1, 0});
  check_selection({0, pair}, {2, 4}, {8, 9, 10, 11, 0, 1, 2, 3});
  check_selection({Slice{}, pair, 1}, {2, 2}, {9, 1, 21, 13});
  check_selection({Slice{}, pair, pair}, {2, 2}, {11, 0, 23, 12});
  check_selection({0, Slice{}, pair}, {2, 3}, {3, 7, 11, 0, 4, 8});
  check_selection({pair, Slice{1}, pair}, {2, 2}, {19, 23, 4, 8});
  check_selection({Slice{}, pair, kNewAxis, 0}, {2, 2, 1}, {8, 20, 0, 12});
  check_selection({1, constant({0, 2}, {2, 1}), pair}, {2, 2}, {15, 12, 23, 20});
  check_selection({Slice{.step = -1}, constant({1}, {1, 1}), Slice{.step = 3}}, {2, 1, 1, 2},
                  {16, 19, 4, 7});
}

TEST(Subscript, TakesMasks) {
  check_selection({0, constant({true, false, true}), 3}, {2}, {3, 11});
  check_selection({constant({false, true, false, false, false, true}, {2, 3}), Slice{2}}, {2, 2},
                  {6, 7, 22, 23});
  check_selection({zeros({2}, boolean)}, {0, 3, 4}, {});
  const auto above_three = function([](const Tensor& x) { return x[x > 3]; });
  EXPECT_TRUE(has_values(above_three(counting({2, 3})), {4, 5}));
  EXPECT_TRUE(has_values(above_three(counting({2, 3}) - 1), {4}));
}

TEST(Subscript, SlicesAsPythonDoesWithKnownOrComputedBounds) {
  const auto compiled =
      function([](const Tensor& x,
                  const Tensor& bounds) { return x[Slice{bounds[0], bounds[1], bounds[2]}]; },
               {.input_signature = {{{{kUnknown}, float32}, {{3}, int32}}}});
  for (const int size : {0, 4}) {
    const Tensor x = counting({size});
    for (const Ints& i : indices_of({13, 13})) {
      const int start = static_cast<int>(i[0]) - 6;
      const int stop = static_cast<int>(i[1]) - 6;
      for (const int step : {1, 3, -1, -2}) {
        const std::vector<double> expected = python_slice(size, start, stop, step);
        const Slice slice = {start, stop, step};
        ASSERT_TRUE(has_values(x[slice], expected)) << start << ":" << stop << ":" << step;
        ASSERT_TRUE(has_values(compiled(x, constant({start, stop, step})), expected));
      }
    }
  }
  EXPECT_TRUE(throws<ValueError>([&] { compiled(zeros({4}), constant({0, 2, 0})); }, {"zero"}));
}

TEST(Subscript, SurvivesExtremeBounds) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Tensor x = counting({3, 2});
  EXPECT_TRUE(is_close(x[(Slice{Limits::min(), Limits::max()})], x));
  EXPECT_TRUE(has_values(x[Slice{.step = Limits::max()}], {0, 1}));
  EXPECT_TRUE(has_values(x[Slice{.step = Limits::min()}], {4, 5}));
  EXPECT_TRUE(throws<IndexError>([&] { x[Limits::min()]; }, {"[-3, 3)"}));
}

TEST(Subscript, TakesAPositionThatTheGraphComputes) {
  check_op({.op = [](const Tensor& x, const Tensor& i) { return x[{i, Slice{1}, i}]; },
            .reference =
                [](const NdArrays& in) {
                  const std::int64_t at = (index_at(in[1], {}) + 3) % 3;
                  return tabulate({2}, [&](const Ints& i) { return in[0].at({at, i[0] + 1, at}); });
                },
            .inputs = {{{3, 3, 3}, scalar(1, int32)}, {{3, 3, 3}, scalar(-1, int64)}}});
}

TEST(Subscript, MovesStrings) {
  EXPECT_EQ(strings({"a", "b", "c"}, {3})[Slice{.step = -2}].to_vector<std::string>(),
            (Strings{"c", "a"}));
}

TEST(Subscript, NamesAnIndexOutsideItsAxis) {
  const Tensor x = zeros({2, 3});
  const auto column =
      function([](const Tensor& table, const Tensor& i) { return table[{kEllipsis, i}]; });
  EXPECT_TRUE(throws<IndexError>([&] { x[{0, 3}]; }, {"index 3", "[-3, 3)", "axis 1"}));
  EXPECT_TRUE(throws<IndexError>([&] { x[constant({0, -3})]; }, {"index -3", "[-2, 2)"}));
  EXPECT_TRUE(throws<IndexError>([&] { column(x, scalar(-4, int32)); }, {"index -4", "[-3, 3)"}));
  EXPECT_TRUE(throws<IndexError>(
      [&] { with_unknown_sizes([](const Tensors& in) { return in[0][2]; }, {x}); },
      {"index 2", "[-2, 2)"}));
}

TEST(Subscript, RejectsMalformedIndices) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<IndexError>([&] { x[{0, 0, 0}]; }, {"3 axes", "[2, 3]"}));
  EXPECT_TRUE(throws<IndexError>([&] { x[{kEllipsis, kEllipsis}]; }, {"one ellipsis"}));
  EXPECT_TRUE(throws<ValueError>([&] { x[Slice{.step = 0}]; }, {"zero"}));
  EXPECT_TRUE(throws<DTypeError>([&] { x[zeros({1})]; }, {"float32"}));
  EXPECT_TRUE(throws<ShapeError>([&] { x[ones({3}, boolean)]; }, {"mask", "[2, 3]"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { x[{zeros({2}, int32), zeros({3}, int32)}]; }, {"broadcast"}));
}

}  // namespace
}  // namespace tideflow::testing
