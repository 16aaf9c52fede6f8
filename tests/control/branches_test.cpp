#include "tideflow/control/branches.h"

#include "control/modes.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"

namespace tideflow::testing {
namespace {

TEST(Cond, LetsALoopPackAndMoveItsProducts) {
  const Computation guarded = [](const Tensors& a) -> Tensors {
    const auto step = [&](const Nest& h, const Nest& is_on) {
      return Recurred{
          cond(is_on.tensor(), [&] { return matmul(h, a[0]); }, [&] { return h.tensor(); })};
    };
    return {recur(step, ones({1, 3}), a[1]).state};
  };
  const Tensors arguments = {eye(3) * 2, constant({true, false, true})};
  expect_value_and_gradient(guarded, arguments, {4, 4, 4}, std::vector<double>(9, 4));
  EXPECT_THAT(function(guarded).optimized_graph(arguments), ::testing::HasSubstr("packed_matmul"));
}

TEST(Cond, DifferentiatesOnlyTheBranchTaken) {
  const auto piecewise = [](const Tensors& a) -> Tensors {
    return {cond(a[0] > 0, [&] { return sqrt(a[0]); }, [&] { return a[0] * a[0]; })};
  };
  expect_value_and_gradient(piecewise, {4.0}, {2}, {0.25});
  expect_value_and_gradient(piecewise, {-3.0}, {9}, {-6});
}

TEST(Cond, MayGiveDifferentSizes) {
  const auto either = [](const Tensors& a) -> Tensors {
    return {cond(a[1], [&] { return a[0] * a[0]; }, [&] { return concat({a[0], a[0]}, 0); })};
  };
  expect_value_and_gradient(either, {constant({3.0F}), true}, {9}, {6});
  expect_value_and_gradient(either, {constant({3.0F}), false}, {3, 3}, {2});
}

TEST(Cond, RunsOnlyTheEffectsOfTheBranchTaken) {
  const Variable count(Tensor(0));
  const auto tally = function([&](const Tensor& flag) {
    cond(flag, [&] { assign_add(count, 1); }, [&] { assign_add(count, 10); });
    return count.value();
  });
  EXPECT_TRUE(has_values(tally(true), {1}));
  EXPECT_TRUE(has_values(tally(false), {11}));
}

TEST(Cond, NamesResultsThatDiffer) {
  const auto against = [](const Nest& other) {
    return [=] {
      function([&](const Tensor& p) {
        return cond(p, [] { return Nest(ones({2})); }, [&] { return other; });
      })(true);
    };
  };
  EXPECT_TRUE(throws<DTypeError>(against(ones({2}, int32)), {"cond", "float32[2]", "int32[2]"}));
  EXPECT_TRUE(throws<ShapeError>(against(ones({2, 2})), {"cond", "ranks"}));
  EXPECT_TRUE(throws<ValueError>(against({}), {"cond", "None"}));
  EXPECT_TRUE(throws<DTypeError>([] { cond(1.0, [] {}, [] {}); }, {"cond", "bool"}));
}

TEST(SwitchCase, TakesTheLastBranchForAnIndexOutOfRange) {
  const auto scaled = [](const Tensors& a) {
    const auto by = [&](int factor) { return [&a, factor] { return Nest(a[0] * factor); }; };
    return switch_case(a[1], {by(2), by(3), by(5)}).flatten();
  };
  expect_value_and_gradient(scaled, {1.0, 1}, {3}, {3});
  expect_value_and_gradient(scaled, {1.0, -1}, {5}, {5});
  expect_value_and_gradient(scaled, {1.0, std::int64_t{1} << 32}, {5}, {5});
}

TEST(FirstCase, TakesTheFirstThatIsTrue) {
  const auto graded = [](const CaseOptions& options) -> Computation {
    return [=](const Tensors& a) {
      return first_case(
                 {{a[0] > 10, [&] { return a[0] * 2; }}, {a[0] > 1, [&] { return a[0] * 3; }}},
                 options)
          .flatten();
    };
  };
  expect_value_and_gradient(graded({}), {20.0}, {40}, {2});
  expect_value_and_gradient(graded({.exclusive = true}), {5.0}, {15}, {3});
  expect_value_and_gradient(graded({.otherwise = [] { return Tensor(7.0); }}), {1.0}, {7}, {0});
  expect_error<ValueError>(graded({}), {0.0}, {"no case is true"});
  expect_error<ValueError>(graded({.exclusive = true}), {20.0}, {"more than one"});
}

}  // namespace
}  // namespace tideflow::testing
