#include "tideflow/ops/reductions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/check_op.h"
#include "support/line_references.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/creation.h"
#include "tideflow/runtime/context.h"

namespace tideflow::testing {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);
using LineReference = double (*)(const Line&);

double product_of(const Line& x) {
  return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
}
double variance_of(const Line& x) {
  Line squares;
  for (const double value : x) squares.push_back(std::pow(value - mean_of(x), 2));
  return mean_of(squares);
}

OpCase case_for(Reduction op, LineReference reference, const Shape& shape, const Ints& axes,
                bool keepdims = false) {
  return {.op = [=](const Tensor& x) { return op(x, axes, keepdims); },
          .reference = [=](const NdArray& x) { return reduce_lines(x, axes, keepdims, reference); },
          .shapes = {shape}};
}

void check_reduction(Reduction op, LineReference reference,
                     const std::vector<DType>& dtypes = {float32, float64}, Range range = {}) {
  const std::vector<std::pair<Shape, Ints>> trials = {{{}, {}},
                                                      {{3, 2}, {}},
                                                      {{5}, {0}},
                                                      {{3, 67}, {-1}},
                                                      {{6, 119}, {0}},
                                                      {{2, 3, 4}, {1}},
                                                      {{2, 3, 4}, {2, 0}},
                                                      {{2, 3, 4}, {0, 1, 2}},
                                                      {{3, 1, 2}, {1}},
                                                      {{0, 3}, {1}},
                                                      {{2, 3, 2, 4, 2}, {0, 2, 4}}};
  bool keepdims = false;
  for (const auto& [shape, axes] : trials) {
    OpCase test = case_for(op, reference, shape, axes, keepdims = !keepdims);
    test.dtypes = dtypes;
    test.range = range;
    check_op(test);
  }
}

Tensor gradient_of(Reduction op, const Tensor& x, const Axes& axes = kAllAxes) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(op(x, axes, false), x);
}

TEST(ReduceSum, MatchesItsDefinition) {
  check_reduction(reduce_sum, sum_of, {float32, float64, int32, int64});
}

TEST(ReduceMean, MatchesItsDefinition) { check_reduction(reduce_mean, mean_of); }

TEST(ReduceProd, MatchesItsDefinition) {
  check_reduction(reduce_prod, product_of, {float32, float64}, {0.7, 1.3});
  EXPECT_TRUE(is_close(reduce_prod(constant({2, -3, 7})), scalar(-42, int32)));
}

TEST(ReduceMax, MatchesItsDefinition) {
  check_reduction(reduce_max, max_of, {float32, float64, int32, int64, uint8}, {-90, 90});
}

TEST(ReduceMin, MatchesItsDefinition) {
  check_reduction(reduce_min, min_of, {float32, float64, int32, int64, uint8}, {-90, 90});
}

TEST(ReduceAnyAndAll, MatchTheirDefinitions) {
  check_reduction(reduce_any, max_of, {boolean});
  check_reduction(reduce_all, min_of, {boolean});
}

TEST(ReduceLogsumexp, MatchesItsDefinition) {
  const auto reference = [](const Line& x) {
    double sum = 0;
    for (const double value : x) sum += std::exp(value);
    return std::log(sum);
  };
  check_reduction(reduce_logsumexp, reference);
  const Tensor extreme =
      constant<float>({1000, 1000, -kInfinity, -kInfinity, kInfinity, 0}, {3, 2});
  EXPECT_TRUE(
      has_values(reduce_logsumexp(extreme, 1), {1000 + std::log(2), -kInfinity, kInfinity}));
}

TEST(ReduceVarianceAndStd, MatchTheirDefinitions) {
  check_reduction(reduce_variance, variance_of);
  check_reduction(reduce_std, [](const Line& x) { return std::sqrt(variance_of(x)); });
  EXPECT_TRUE(has_values(reduce_variance(constant<float>({10001, 10002, 10003})), {2.0 / 3}));
  EXPECT_TRUE(has_values(gradient_of(reduce_std, constant<float>({4, 4})), {0, 0}));
}

TEST(Reductions, DefaultToAllAxesAndTakeAnIntegerOrAList) {
  const Tensor x = constant({1, 2, 3, 4, 5, 6}, {2, 3});
  EXPECT_TRUE(is_close(reduce_sum(x), scalar(21, int32)));
  EXPECT_TRUE(is_close(reduce_sum(x, 0), constant({5, 7, 9})));
  EXPECT_TRUE(is_close(reduce_sum(x, {1}), constant({6, 15})));
  EXPECT_TRUE(is_close(reduce_sum(x, kAllAxes, true), constant({21}, {1, 1})));
  EXPECT_TRUE(is_close(reduce_sum(x, {}), x));
}

TEST(Reductions, GiveTheIdentityOverNoElements) {
  const Tensor none = zeros({0, 2});
  EXPECT_TRUE(has_values(reduce_sum(none, 0), {0, 0}));
  EXPECT_TRUE(has_values(reduce_prod(none, 0), {1, 1}));
  EXPECT_TRUE(has_values(reduce_max(none, 0), {-kInfinity, -kInfinity}));
  EXPECT_TRUE(has_values(reduce_min(none), {kInfinity}));
  EXPECT_TRUE(has_values(reduce_mean(none), {kNan}));
  EXPECT_TRUE(has_values(reduce_logsumexp(none), {-kInfinity}));
  EXPECT_EQ(reduce_max(zeros({0}, int32)).item<int>(), std::numeric_limits<int>::min());
  EXPECT_FALSE(reduce_any(zeros({0}, boolean)).item<bool>());
  EXPECT_TRUE(reduce_all(zeros({0}, boolean)).item<bool>());
  for (const Reduction op : {reduce_sum, reduce_mean, reduce_prod, reduce_max}) {
    EXPECT_EQ(gradient_of(op, none, 0).shape(), none.shape());
  }
}

TEST(Reductions, AreRightWhenSplitIntoBlocksAndAmongWorkers) {
  const std::vector<std::pair<Shape, Ints>> trials = {{{140001}, {0}},   {{4401, 32}, {0}},
                                                      {{7001, 20}, {1}}, {{66, 2100}, {0}},
                                                      {{66, 2100}, {1}}, {{3, 9500, 5}, {1}}};
  const int threads = num_threads();
  for (const auto& [shape, axes] : trials) {
    const NdArray x = NdArray::of(random_tensor(shape, float32, 1, {0, 1}));
    const NdArray sums = reduce_lines(x, axes, false, sum_of);
    const NdArray peaks = reduce_lines(x, axes, false, max_of);
    for (const DType dtype : {float32, float64}) {
      const Tensor input = x.to_tensor(dtype);
      for (const int count : {1, 2}) {
        set_num_threads(count);
        EXPECT_TRUE(is_close(reduce_sum(input, axes), sums.to_tensor(dtype), 2e-6));
        EXPECT_TRUE(is_close(reduce_max(input, axes), peaks.to_tensor(dtype), 0));
      }
    }
  }
  set_num_threads(threads);
}

TEST(ReduceSum, StaysAccurateOverMillionsOfElements) {
  const Tensor tenths = fill({4'000'000, 2}, 0.1F);
  EXPECT_TRUE(has_values(reduce_sum(tenths), {8e5}, 5e-6));
  EXPECT_TRUE(has_values(reduce_sum(tenths, 0), {4e5, 4e5}, 5e-6));
}

TEST(Reductions, WrapIntegersButNotTheirMean) {
  const Tensor large = constant({2147483647, 2147483645});
  EXPECT_EQ(reduce_sum(large).item<int>(), -4);
  EXPECT_TRUE(is_close(reduce_mean(large), scalar(2147483646, int32), 0));
  EXPECT_TRUE(is_close(reduce_mean(constant({1, 2, -1, -2}, {2, 2}), 1), constant({1, -1})));
  EXPECT_EQ(reduce_mean(constant<std::uint8_t>({200, 250})).item<int>(), 225);
}

TEST(ReduceMaxAndMin, PassNanOnFromAnyPosition) {
  for (const DType dtype : {float32, float64}) {
    for (std::int64_t i = 0; i < 70; ++i) {
      NdArray x(Shape{2, 70}, 1);
      x.at({i % 2, i}) = kNan;
      for (const Reduction op : {reduce_max, reduce_min}) {
        EXPECT_TRUE(std::isnan(op(x.to_tensor(dtype), 1, false).to_vector<double>()[i % 2]));
        EXPECT_TRUE(std::isnan(op(x.to_tensor(dtype), 0, false).to_vector<double>()[i]));
      }
    }
  }
}

TEST(ReduceMaxAndMin, ShareTheGradientAmongTies) {
  const Tensor x = constant<float>({3, 1, 3, 2, 2, 2}, {2, 3});
  EXPECT_TRUE(has_values(gradient_of(reduce_max, x, 1), {0.5, 0, 0.5, 1. / 3, 1. / 3, 1. / 3}));
  EXPECT_TRUE(has_values(gradient_of(reduce_min, x), {0, 1, 0, 0, 0, 0}));
}

TEST(ReduceProd, IsDifferentiableAtZeros) {
  EXPECT_TRUE(has_values(gradient_of(reduce_prod, constant<float>({2, 0, 3})), {0, 6, 0}));
  OpCase test = case_for(reduce_prod, product_of, {3, 0}, {1});
  test.inputs = {{Input::of({2, 0, 3, 0, 0, 5, 0, 0, 0}, {3, 3})}};
  check_op(test);
}

TEST(CountNonzero, CountsNumbersBoolsAndStrings) {
  const Tensor x = constant<float>({0, 1, kNan, -0.0F, 0, 2}, {2, 3});
  EXPECT_TRUE(is_close(count_nonzero(x, 1), constant<std::int64_t>({2, 1})));
  EXPECT_TRUE(is_close(count_nonzero(x, kAllAxes, true, float32), constant({3.0F}, {1, 1})));
  EXPECT_EQ(count_nonzero(constant({true, false, true})).item<int>(), 2);
  EXPECT_EQ(count_nonzero(constant<std::string>({"", "a", " "})).item<int>(), 2);
}

TEST(ArgmaxAndArgmin, MatchTheirDefinitionsWithTheFirstOfTies) {
  for (const std::int64_t axis : {0, 1, -1}) {
    check_op(
        {.op = [=](const Tensor& x) { return Tensors{argmax(x, axis), argmin(x, axis, int32)}; },
         .reference =
             [=](const NdArray& x) {
               const auto position_of = [&](LineReference best) {
                 return reduce_lines(x, {axis}, false, [best](const Line& line) {
                   return std::find(line.begin(), line.end(), best(line)) - line.begin();
                 });
               };
               return NdArrays{position_of(max_of), position_of(min_of)};
             },
         .shapes = {{3, 7, 19}, {1, 1}},
         .dtypes = {float32, float64, int32, int64, uint8, boolean},
         .output_dtypes = {int64, int32}});
  }
}

TEST(ArgmaxAndArgmin, PassOverNan) {
  const Tensor x = constant<float>({kNan, 1, 2, 5, kNan, -1, kNan, kNan, kNan}, {3, 3});
  EXPECT_TRUE(has_values(argmax(x, 1), {2, 0, 0}));
  EXPECT_TRUE(has_values(argmin(x, 1), {1, 2, 0}));
}

void check_cumulative(Tensor (*op)(const Tensor&, std::int64_t, const CumulativeOptions&),
                      LineReference total_of, std::int64_t axis, CumulativeOptions options) {
  const auto running = [=](const Line& x) {
    const int own = options.exclusive ? 0 : 1;
    Line totals;
    for (auto i = x.begin(); i != x.end(); ++i) {
      totals.push_back(
          total_of(options.reverse ? Line(i + 1 - own, x.end()) : Line(x.begin(), i + own)));
    }
    return totals;
  };
  check_op(
      {.op = [=](const Tensor& x) { return op(x, axis, options); },
       .reference = [=](const NdArray& x) { return map_lines(x, axis, x.shape[axis], running); },
       .shapes = {{2, 4, 65}, {2, 0}},
       .inputs = {{Input::of({2, 0, 3, 0, 0, 5, -1, 4}, {2, 4})}},
       .range = {-1.2, 1.2},
       .dtypes = {float32, float64, int32}});
}

TEST(CumsumAndCumprod, MatchTheirDefinitionsEvenAtZeros) {
  for (const bool exclusive : {false, true}) {
    for (const bool reverse : {false, true}) {
      for (const std::int64_t axis : {1, -1}) {
        check_cumulative(cumsum, sum_of, axis, {exclusive, reverse});
        check_cumulative(cumprod, product_of, axis, {exclusive, reverse});
      }
    }
  }
}

TEST(Cumsum, DoesNotLoseSmallTerms) {
  EXPECT_EQ(cumsum(constant<float>({16777216, 1, 1})).to_vector<float>()[2], 16777218);
}

TEST(Reductions, NameWhatIsWrong) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { reduce_mean(x, 2); }, {"reduce_mean", "axis 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { reduce_max(x, {1, -1}); }, {"reduce_max", "twice"}));
  EXPECT_TRUE(throws<ShapeError>([&] { cumsum(x, -3); }, {"cumsum", "-3"}));
  EXPECT_TRUE(throws<ShapeError>([] { argmax(zeros({2, 0}), 1); }, {"argmax", "empty"}));
  EXPECT_TRUE(throws<DTypeError>([&] { argmin(x, 0, float32); }, {"argmin", "float32"}));
  EXPECT_TRUE(throws<DTypeError>([&] { reduce_any(x); }, {"reduce_any", "bool", "float32[2, 3]"}));
  EXPECT_TRUE(throws<DTypeError>([] { reduce_sum(constant({true})); }, {"reduce_sum", "bool"}));
  EXPECT_TRUE(throws<DTypeError>([] { reduce_std(constant({1})); }, {"reduce_std", "int32"}));
}

}  // namespace
}  // namespace tideflow::testing
