#include "tideflow/control/tensor_array.h"

#include "control/modes.h"
#include "tideflow/control/branches.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::testing {
namespace {

using ArrayStep = std::function<TensorArray(const Tensor& i, const TensorArray& array)>;

TensorArray count_up(const Dim& end, const TensorArray& array, const ArrayStep& step) {
  return std::get<1>(while_loop([&](auto& i, auto&) { return i < to_tensor(end); },
                                [&](auto& i, auto& a) { return std::tuple(i + 1, step(i, a)); },
                                std::tuple(0, array)));
}

TEST(TensorArray, RunsTheGridRule) {
  const auto grid = [](const Tensors& a) -> Tensors {
    const Tensor inputs = reshape(a[0], {-1});
    const Tensor width = to_tensor(dim(a[0], 1));
    const auto step = [&](const Tensor& i, const TensorArray& states) {
      const auto neighbour = [&](const Tensor& exists, const Tensor& at) {
        return cond(exists, [&] { return states.read(at); }, [] { return Tensor(0.0); });
      };
      const Tensor above = neighbour(i >= width, i - width);
      return states.write(i, inputs[i] + above + neighbour(i % width > 0, i - 1));
    };
    const Dim cells = dim(inputs, 0);
    return {count_up(cells, TensorArray(float32, {.size = cells}), step).stack()};
  };
  expect_value_and_gradient(grid, {ones({2, 2})}, {1, 2, 2, 5}, {5, 2, 2, 1});
}

TEST(TensorArray, GivesUnreadSlotsNoGradientAndRereadOnesTheSum) {
  const auto twice = [](const Tensors& a) -> Tensors {
    const TensorArray array = TensorArray(float32, {.size = dim(a[0], 0)}).unstack(a[0]);
    return {array.read(a[1]) + array.read(a[1]) + array.read(0)};
  };
  expect_value_and_gradient(twice, {constant({1.0F, 2.0F, 3.0F}), 2}, {7}, {1, 0, 2});
}

TEST(TensorArray, GivesAnOverwrittenValueNoGradient) {
  const auto overwritten = [](const Tensors& a) -> Tensors {
    const TensorArray first = TensorArray(float32, {.size = 2}).write(a[1], a[0]);
    return {first.write(a[1], a[0] * 3).stack() + first.stack() * 10};
  };
  expect_value_and_gradient(overwritten, {2.0, 1}, {0, 26}, {13});
}

TEST(TensorArray, IsSlicedAndStackedAtTheCounter) {
  const Computation squares = [](const Tensors& a) -> Tensors {
    const Dim size = dim(a[0], 0);
    const TensorArray inputs = TensorArray(float32, {.size = size}).unstack(a[0]);
    const auto step = [&](auto& i, auto& out) { return out.write(i, square(inputs.read(i))); };
    return {count_up(size, TensorArray(float32, {.dynamic_size = true}), step).stack()};
  };
  const Tensors x = {constant({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2})};
  expect_value_and_gradient(squares, x, {1, 4, 9, 16}, {2, 4, 6, 8});
  expect_value_and_gradient(squares, {zeros({0, 2})}, {}, {});
  const std::string graph = function(squares).graph(x);
  EXPECT_THAT(graph, ::testing::Not(::testing::ContainsRegex("gather|scatter")));
}

TEST(TensorArray, TakesItsSizeFromData) {
  const auto reversed = function([](const Tensor& size) {
    const auto step = [&](auto& i, auto& out) { return out.write(size - 1 - i, cast(i, float32)); };
    return count_up(size, TensorArray(float32, {.size = size}), step).stack();
  });
  EXPECT_TRUE(has_values(reversed(3), {2, 1, 0}));
  EXPECT_TRUE(has_values(reversed(2), {1, 0}));
  EXPECT_TRUE(has_values(reversed(3), {2, 1, 0}));
}

TEST(TensorArray, GrowsInALoopOfUnknownLength) {
  const auto halves = [](const Tensors& a) -> Tensors {
    const auto [x, seen] = while_loop(
        [](auto& x, auto&) { return reduce_sum(x) > 1; },
        [](auto& x, auto& seen) { return std::tuple(x / 2, seen.write(seen.size(), x * x)); },
        std::tuple(a[0], TensorArray(float32, {.dynamic_size = true})));
    return {seen.stack()};
  };
  expect_value_and_gradient(halves, {constant({8.0F})}, {64, 16, 4}, {16 + 4 + 1});
}

TEST(TensorArray, LearnsItsShapeFromAWriteThatFollowsTheRead) {
  const auto running = [](const Tensors& a) -> Tensors {
    const auto step = [&](const Tensor& i, const TensorArray& sums) {
      const Tensor before =
          cond(i > 0, [&] { return sums.read(i - 1); }, [&] { return zeros_like(a[0][0]); });
      return sums.write(i, before + a[0][i]);
    };
    return {count_up(2, TensorArray(float32, {.size = 2}), step).stack()};
  };
  expect_value_and_gradient(running, {constant({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2})}, {1, 2, 4, 6},
                            {2, 2, 1, 1});
}

TEST(TensorArray, IsReadUnderAGuardWhileStillEmpty) {
  const auto running = [](const Tensors& a) -> Tensors {
    const auto step = [&](const Tensor& i, const TensorArray& sums) {
      return sums.write(
          i, a[0][i] + cond(i > 0, [&] { return sums.read(i - 1); }, [] { return Tensor(0.0); }));
    };
    return {count_up(3, TensorArray(float32, {.dynamic_size = true}), step).stack()};
  };
  expect_value_and_gradient(running, {ones({3})}, {1, 2, 3}, {3, 2, 1});
}

TEST(TensorArray, IsWrittenInOnlyOneBranch) {
  const auto positives = [](const Tensors& a) -> Tensors {
    const auto step = [&](const Tensor& i, const TensorArray& kept) {
      return cond(
          a[0][i] > 0, [&] { return kept.write(kept.size(), a[0][i] * 2); }, [&] { return kept; });
    };
    return {count_up(dim(a[0], 0), TensorArray(float32, {.dynamic_size = true}), step).stack()};
  };
  expect_value_and_gradient(positives, {constant({1.0F, -2.0F, 3.0F})}, {2, 6}, {2, 0, 2});
}

TEST(TensorArray, GathersScattersSplitsAndJoins) {
  const auto shuffled = [](const Tensors& a) -> Tensors {
    const TensorArray array = TensorArray(float32, {.dynamic_size = true}).scatter(a[1], a[0]);
    return {concat({array.stack(), array.gather(a[1] * 0 + 3)}, 0)};
  };
  expect_value_and_gradient(shuffled, {constant({5.0F, 6.0F}), constant({3, 1})},
                            {0, 6, 0, 5, 5, 5}, {3, 1});
  const auto rejoined = [](const Tensors& a) -> Tensors {
    const TensorArray pieces =
        TensorArray(float32, {.size = 2, .infer_shape = false}).split(a[0], {1, 2});
    return {concat({pieces.read(1), pieces.concat()}, 0)};
  };
  expect_value_and_gradient(rejoined, {constant({1.0F, 2.0F, 3.0F})}, {2, 3, 1, 2, 3}, {1, 2, 2});
}

/// Element i is the first i + 1 of x, but element 1 is only written if `flag`.
TensorArray prefixes(const Tensor& x, const Tensor& flag) {
  const auto step = [&](const Tensor& i, const TensorArray& array) {
    return cond(
        logical_or(flag, not_equal(i, 1)), [&] { return array.write(i, x[Slice{.stop = i + 1}]); },
        [&] { return array.write(i, zeros({0})); });
  };
  return count_up(dim(x, 0), TensorArray(float32, {.dynamic_size = true, .infer_shape = false}),
                  step);
}

TEST(TensorArray, HoldsElementsOfDifferentLengths) {
  const Tensor x = constant({1.0F, 2.0F, 3.0F});
  const auto joined = [](const Tensors& a) { return Tensors{prefixes(a[0], a[1]).concat()}; };
  expect_value_and_gradient(joined, {x, true}, {1, 1, 2, 1, 2, 3}, {3, 2, 1});
  expect_value_and_gradient(joined, {x, false}, {1, 1, 2, 3}, {2, 1, 1});
  const auto reread = [](const Tensors& a) -> Tensors {
    const TensorArray array = prefixes(a[0], true).write(a[1], a[0][Slice{.start = 1}] * 10);
    return {array.gather(constant({1, 0}))};
  };
  expect_value_and_gradient(reread, {x, 0}, {1, 2, 20, 30}, {1, 11, 10});
  expect_error<ValueError>([](const Tensors& a) { return Tensors{prefixes(a[0], true).stack()}; },
                           {x}, {"first size", "concat"});
  const auto returned = function([](const Tensor& y) { return prefixes(y, true); });
  EXPECT_TRUE(has_values(returned(x).write(0, x).read(1), {1, 2}));
}

TEST(TensorArray, BecomesRaggedInALoop) {
  const auto appended = [](const Tensors& a) -> Tensors {
    const auto step = [&](const Tensor& i, const TensorArray& array) {
      return cond(
          i > 0, [&] { return array.write(i, concat({array.read(i - 1), a[0]}, 0)); },
          [&] { return array; });
    };
    const TensorArray first =
        TensorArray(float32, {.size = 3, .infer_shape = false}).write(0, a[0] * 2);
    return {count_up(3, first, step).concat()};
  };
  expect_value_and_gradient(appended, {constant({1.0F})}, {2, 2, 1, 2, 1, 1}, {9});
}

TEST(TensorArray, EntersAndLeavesACompiledFunction) {
  const auto appended = function(
      [](const TensorArray& array, const Tensor& x) { return array.write(array.size(), x); });
  const TensorArray empty(float32, {.dynamic_size = true});
  EXPECT_TRUE(has_values(appended(appended(empty, 1.0), 2.0).write(2, 3.0).stack(), {1, 2, 3}));
  EXPECT_TRUE(has_values(empty.size(), {0}));
}

TEST(TensorArray, NamesAnIndexOutsideIt) {
  const auto states = [] {
    return TensorArray(float32, {.size = 3, .name = "states"}).unstack(ones({3}));
  };
  expect_error<IndexError>([&](const Tensors& a) { return Tensors{states().read(a[0])}; }, {3},
                           {"read TensorArray \"states\"", "index 3", "[0, 3)"});
  expect_error<IndexError>([&](const Tensors& a) { return Tensors{states().gather(a[0])}; },
                           {constant({0, -2})}, {"\"states\"", "-2"});
  const auto overrun = [&](const Tensors& a) -> Tensors {
    return {count_up(a[0], states(), [](auto& i, auto& out) { return out.write(i, 1.0); }).stack()};
  };
  expect_error<IndexError>(overrun, {5}, {"write TensorArray \"states\"", "index 3", "[0, 3)"});
}

TEST(TensorArray, RejectsOtherElements) {
  const auto writing = [](const Tensors& a) -> Tensors {
    return {TensorArray(float32, {.size = 2}).write(0, ones({2})).write(a[1], a[0]).stack()};
  };
  expect_error<DTypeError>(writing, {ones({2}, int32), 1}, {"float32", "int32["});
  expect_error<ShapeError>(writing, {ones({3}), 1}, {"[2]", "[3]"});
  const auto unwritten = [](const Tensors& a) -> Tensors {
    return {TensorArray(float32, {.size = 2}).read(a[0])};
  };
  expect_error<ShapeError>(unwritten, {0}, {"element_shape"});
}

TEST(TensorArray, WarnsOnceOfADiscardedWrite) {
  const auto forgetful = [](const Tensors&) -> Tensors {
    const auto step = [](const Tensor& i, const TensorArray& array) {
      (void)array.write(i, 1.0);
      return array;
    };
    return {count_up(3, TensorArray(float32, {.size = 3, .element_shape = Shape()}), step).stack()};
  };
  in_every_mode(forgetful, {}, [](const Computation& f) {
    const CapturedWarnings warnings;
    EXPECT_TRUE(has_values(f({})[0], {0, 0, 0}));
    EXPECT_THAT(warnings.messages(), ::testing::ElementsAre(::testing::HasSubstr("discarded")));
  });
}

}  // namespace
}  // namespace tideflow::testing
