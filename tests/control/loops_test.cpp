#include "tideflow/control/loops.h"

#include <exception>

#include "control/modes.h"
#include "tideflow/control/branches.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// x to the power of n, by counting.
Tensors power_by_counting(const Tensors& a) {
  const auto [i, power] =
      while_loop([&](auto& i, auto&) { return i < a[1]; },
                 [&](auto& i, auto& p) { return std::tuple(i + 1, p * a[0]); }, std::tuple(0, 1.0));
  return {power, i};
}

Tensors square_until_large(const Tensors& a) {
  return {std::get<0>(while_loop([](auto& x) { return x < 100; },
                                 [](auto& x) { return std::tuple(x * x); }, std::tuple(a[0])))};
}

TEST(WhileLoop, Counts) {
  expect_value_and_gradient(power_by_counting, {2.0, 5}, {32}, {80});
  expect_value_and_gradient(power_by_counting, {1.0, 1000}, {1}, {1000});
}

TEST(WhileLoop, TakesNoSteps) {
  expect_value_and_gradient(power_by_counting, {2.0, -3}, {1}, {0});
  expect_value_and_gradient(square_until_large, {200.0}, {200}, {1});
}

TEST(WhileLoop, HasALengthThatDependsOnData) {
  expect_value_and_gradient(square_until_large, {2.0}, {256}, {8 * 128});
  expect_value_and_gradient(square_until_large, {11.0}, {121}, {22});
}

TEST(WhileLoop, CountsInStridesEitherWay) {
  const auto visited = [](int first, int stride, auto test) {
    return function([=](const Tensor& bound) {
      const auto [last, digits] =
          while_loop([&](auto& i, auto&) { return test(i, bound); },
                     [&](auto& i, auto& n) { return std::tuple(i + stride, n * 10 + i); },
                     std::tuple(first, 0));
      return stack({last, digits});
    });
  };
  EXPECT_TRUE(has_values(visited(1, 3, [](auto& i, auto& n) { return i < n; })(7), {7, 14}));
  EXPECT_TRUE(has_values(visited(1, 3, [](auto& i, auto& n) { return n >= i; })(7), {10, 147}));
  EXPECT_TRUE(has_values(visited(5, -2, [](auto& i, auto& n) { return i > n; })(1), {1, 53}));
  EXPECT_TRUE(
      has_values(visited(5, -2, [](auto& i, auto& n) { return i + 1 >= n; })(2), {-1, 531}));
  EXPECT_TRUE(has_values(visited(5, 1, [](auto& i, auto& n) { return i > n; })(9), {5, 0}));
}

TEST(WhileLoop, TestsTheFirstCarriesEvenIfTheyDoNotCount) {
  const auto lagging = [](const Tensors& a) -> Tensors {
    return {std::get<0>(while_loop([&](auto&, auto& last) { return last < a[1]; },
                                   [](auto& i, auto&) { return std::tuple(i + 1, i); },
                                   std::tuple(a[0], 0)))};
  };
  in_every_mode(lagging, {0, 0}, [](const Computation& f) {
    EXPECT_TRUE(has_values(f({0, 0})[0], {0}));
    EXPECT_TRUE(has_values(f({5, 3})[0], {6}));
    EXPECT_TRUE(has_values(f({0, 3})[0], {4}));
  });
}

TEST(WhileLoop, CountsTowardsTheLargestInteger) {
  const auto few = [](const Tensors& a) -> Tensors {
    return {std::get<0>(while_loop([&](auto& i) { return i <= a[0]; },
                                   [](auto& i) { return std::tuple(i + 1); },
                                   std::tuple(scalar(-2, int64)), {.maximum_iterations = 5}))};
  };
  in_every_mode(few, {kLargestInt64}, [](const Computation& f) {
    EXPECT_TRUE(has_values(f({kLargestInt64})[0], {3}));
    EXPECT_TRUE(has_values(f({-kLargestInt64 - 1})[0], {-2}));
  });
}

TEST(WhileLoop, KeepsTheEffectsBeforeABadIndex) {
  const Variable count(Tensor(0.0));
  const auto overrun = [&](const Tensors& a) -> Tensors {
    count.assign(0.0);
    const auto body = [&](auto& i) {
      assign_add(count, a[0][i]);
      return std::tuple(i + 1);
    };
    return {std::get<0>(while_loop([](auto& i) { return i < 7; }, body, std::tuple(0)))};
  };
  in_every_mode(overrun, {ones({5})}, [&](const Computation& f) {
    EXPECT_TRUE(throws<IndexError>([&] { f({ones({5})}); }, {"index 5"}));
    EXPECT_TRUE(has_values(count.value(), {5}));
  });
}

TEST(WhileLoop, AddsTheGradientsOfWindowsInPlace) {
  const Computation windows = [](const Tensors& a) -> Tensors {
    const auto body = [&](auto& i, auto& total) {
      const Tensor window = cond(
          i > 0, [&] { return a[0][Slice{i, i + 2}]; }, [&] { return a[0][Slice{0, 2}] * 10; });
      return std::tuple(i + 1, total + reduce_sum(window));
    };
    return {
        std::get<1>(while_loop([](auto& i, auto&) { return i < 8; }, body, std::tuple(0, 0.0)))};
  };
  expect_value_and_gradient(windows, {ones({8})}, {33}, {10, 11, 2, 2, 2, 2, 2, 2});
  EXPECT_THAT(function(with_gradient(windows)).optimized_graph({ones({8})}),
              Not(::testing::ContainsRegex(R"(float32\[8\] = add)")));
}

TEST(WhileLoop, StopsAtMaximumIterations) {
  const auto limited = [](const Tensors& a) -> Tensors {
    return {std::get<0>(while_loop([](auto& x) { return x < 100; },
                                   [](auto& x) { return std::tuple(x * 3); }, std::tuple(a[0]),
                                   {.maximum_iterations = a[1]}))};
  };
  expect_value_and_gradient(limited, {1.0, 2}, {9}, {9});
  expect_value_and_gradient(limited, {1.0, 300}, {243}, {243});
}

TEST(WhileLoop, HasHigherDerivatives) {
  const auto slope = [](const Computation& f) -> Computation {
    return [f](const Tensors& a) { return Tensors{with_gradient(f)(a)[1]}; };
  };
  expect_value_and_gradient(slope(power_by_counting), {2.0, 5}, {80}, {160});
  expect_value_and_gradient(slope(slope(square_until_large)), {2.0}, {56 * 64}, {336 * 32});
  expect_value_and_gradient(slope(function(Computation(power_by_counting))), {2.0, 5}, {80}, {160});
}

TEST(WhileLoop, NestsDeeply) {
  // Each level runs the one below twice.
  std::function<Tensor(int, const Tensor&, const Tensor&)> level = [&](int depth, auto& y,
                                                                       auto& x) {
    if (depth == 0) return y + x;
    return std::get<1>(
        while_loop([](auto& i, auto&) { return i < 2; },
                   [&](auto& i, auto& z) { return std::tuple(i + 1, level(depth - 1, z, x)); },
                   std::tuple(0, y)));
  };
  expect_value_and_gradient([&](const Tensors& a) { return Tensors{level(4, a[0], a[0])}; }, {3.0},
                            {51}, {17});
}

TEST(WhileLoop, DifferentiatesAnInnerLoopWhoseLengthChanges) {
  const auto series = [](const Tensors& a) -> Tensors {
    return {std::get<1>(while_loop([](auto& n, auto&) { return n < 4; },
                                   [&](auto& n, auto& sum) {
                                     return std::tuple(n + 1,
                                                       sum + power_by_counting({a[0], n})[0]);
                                   },
                                   std::tuple(0, 0.0)))};
  };
  expect_value_and_gradient(series, {2.0}, {1 + 2 + 4 + 8}, {1 + 4 + 12});
}

TEST(WhileLoop, LetsShapesChangeWhereInvariantsAllow) {
  const auto doubling = [](const Tensors& a) -> Tensors {
    return {std::get<1>(
        while_loop([](auto& i, auto&) { return i < 2; },
                   [](auto& i, auto& x) { return std::tuple(i + 1, concat({x, x * x}, 0)); },
                   std::tuple(0, a[0]), {.shape_invariants = {std::nullopt, Shape{kUnknown}}}))};
  };
  expect_value_and_gradient(doubling, {constant({2.0F})}, {2, 4, 4, 16}, {1 + 4 + 4 + 32});
}

TEST(WhileLoop, ReadsRowsAndColumnsAtItsCounter) {
  const Computation weighted = [](const Tensors& a) -> Tensors {
    const auto body = [&](auto& i, auto& sum) {
      return std::tuple(i + 1, sum + reduce_sum(a[0][i] * a[0][{Slice{}, i}]));
    };
    return {
        std::get<1>(while_loop([](auto& i, auto&) { return i < 2; }, body, std::tuple(0, 0.0)))};
  };
  const Tensor x = constant({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2});
  expect_value_and_gradient(weighted, {x}, {1 + 6 + 6 + 16}, {2, 6, 4, 8});
  EXPECT_THAT(function(weighted).graph({x}), Not(HasSubstr("gather")));
}

TEST(WhileLoop, NamesACarryThatChanges) {
  const auto changing = [](const std::function<Nest(const Tensor&)>& change) -> Computation {
    return [=](const Tensors& a) {
      const auto body = [&](const Nest& c) {
        return Nest::list({c.at(0).tensor() + 1, change(c.at(1))});
      };
      return while_loop([](const Nest& c) { return c.at(0).tensor() < 2; }, body, Tensors{0, a[0]},
                        {.carry_names = {"i", "total"}})
          .flatten();
    };
  };
  const Tensors x = {ones({2})};
  expect_error<DTypeError>(changing([](auto& y) { return cast(y, int32); }), x,
                           {"while_loop", "\"total\"", "float32", "int32"});
  expect_error<ShapeError>(changing([](auto& y) { return concat({y, y}, 0); }), x,
                           {"\"total\"", "[2]", "[4]", "shape_invariants"});
  expect_error<ValueError>(changing([](auto& y) { return Tensors{y, y}; }), x,
                           {"\"total\"", "structures"});
}

TEST(WhileLoop, NamesATensorThatLeaks) {
  const auto leaky = function([](const Tensor& x) {
    Tensor kept;
    map_fn([&](const Nest& row) { return kept = exp(row); }, x);
    return kept + 1;
  });
  EXPECT_TRUE(throws<StateError>([&] { leaky(ones({3})); }, {"exp", "outside", "loop body"}));
}

TEST(WhileLoop, AssignsSlicesInProgramOrder) {
  const Variable v(zeros({6}));
  const auto fibonacci = [&](const Tensors& a) -> Tensors {
    v.assign(constant({1.0F, 1.0F, 0.0F, 0.0F, 0.0F, 0.0F}));
    const auto body = [&](const Tensor& i) {
      assign_at(v, {i}, v.value()[i - 1] + v.value()[i - 2]);
      return std::tuple(i + 1);
    };
    while_loop([&](auto& i) { return i < a[0]; }, body, std::tuple(2));
    return {v.value()};
  };
  in_every_mode(fibonacci, {6}, [](const Computation& f) {
    EXPECT_TRUE(has_values(f({6})[0], {1, 1, 2, 3, 5, 8}));
    EXPECT_TRUE(has_values(f({3})[0], {1, 1, 2, 0, 0, 0}));
  });
}

TEST(WhileLoop, SendsGradientsToVariablesThatItReadsOrAssigns) {
  const Variable fixed(Tensor(2.0));
  const Variable rising(Tensor(1.0));
  const auto gradients = [&](const Tensors&) {
    rising.assign(1.0);
    GradientTape tape;
    const auto step = [&](const Nest& product, const Nest&) {
      assign_add(rising, 1.0);
      return Recurred{product.tensor() * fixed.value() * rising.value()};
    };
    return tape.gradient(recur(step, Tensor(1.0), {}, {.steps = 2}).state.tensor(),
                         Variables{fixed, rising});
  };
  in_every_mode(gradients, {}, [](const Computation& f) {
    EXPECT_TRUE(has_values(stack(f({})), {2 * 2 * 6, 4 * (2 + 3)}));
  });
}

TEST(WhileLoop, StopsWhenInterrupted) {
  struct Interrupted : std::exception {};
  const auto endless = function([](const Tensor& x) {
    return std::get<0>(while_loop([](auto& y) { return y > 0; },
                                  [](auto& y) { return std::tuple(abs(y)); }, std::tuple(x)));
  });
  const InterruptCheck before = set_interrupt_check([] { throw Interrupted(); });
  EXPECT_THROW(endless(1.0), Interrupted);
  set_interrupt_check(before);
  EXPECT_TRUE(has_values(endless(-1.0), {-1}));
}

TEST(WhileLoop, CarriesMasks) {
  const auto visible = [](const Tensor& x) {
    return mask_of(x).defined() ? reduce_sum(where(mask_of(x), x, 0)) : reduce_sum(x);
  };
  const auto totals = [&](const Tensors& a) -> Tensors {
    Tensor masked = with_mask(a[0], a[0] > 1);
    const auto body = [&](auto& i, auto& losing, auto& gaining, auto&) {
      const Tensor chosen = cond(i > 0, [&] { return a[0] * 1; }, [&] { return masked; });
      return std::tuple(i + 1, losing * 1, chosen, stack({visible(losing), visible(gaining)}));
    };
    return {std::get<3>(while_loop([&](auto& i, auto&...) { return i < a[1]; }, body,
                                   std::tuple(0, masked, a[0], zeros({2}))))};
  };
  const Tensor x = constant({1.0F, 2.0F});
  expect_value_and_gradient(totals, {x, 1}, {2, 3}, {1, 2});
  expect_value_and_gradient(totals, {x, 2}, {3, 2}, {1, 2});
  expect_value_and_gradient(totals, {x, 3}, {3, 3}, {2, 2});
}

TEST(Recur, DrawsWhatEagerCodeDraws) {
  const Computation noise = [](const Tensors& a) {
    random::set_seed(7);
    const auto noisy = [](const Nest& row) { return row.tensor() + random::uniform(dims(row)); };
    return Tensors{map_fn(noisy, a[0]), random::uniform({})};
  };
  const Tensors x = {zeros({3, 2})};
  const Tensors expected = noise(x);
  EXPECT_NE(expected[0].values<float>()[0], expected[0].values<float>()[2]);
  in_every_mode(noise, x, [&](const Computation& f) {
    const Tensors drawn = f(x);
    EXPECT_TRUE(is_close(drawn[0], expected[0], 0));
    EXPECT_TRUE(is_close(drawn[1], expected[1], 0));
  });
}

TEST(Recur, EndsEarly) {
  const auto products = [](const Tensors& a) -> Tensors {
    const auto step = [](const Nest& p, const Nest& x) {
      const Tensor next = p.tensor() * x.tensor();
      return Recurred{next, next};
    };
    const auto until = [](const Nest& p) { return p.tensor() > 5; };
    return {recur(step, Tensor(1.0), a[0], {.until = until}).outputs};
  };
  expect_value_and_gradient(products, {constant({2.0F, 3.0F, 4.0F})}, {2, 6}, {4, 2, 0});
}

TEST(Recur, KeepsTheGradientOfATableSparse) {
  const Variable table(ones({1000, 2}));
  const auto rows = function([&](const Tensor& ids) {
    GradientTape tape;
    const auto look_up = [&](const Nest& id) {
      return cond(
          id.tensor() > 0, [&] { return gather(table.value(), id); }, [] { return zeros({2}); });
    };
    const Tensor total = reduce_sum(map_fn(look_up, ids));
    const SparseRows sparse = tape.gradient(total, table).sparse_rows().value_or(SparseRows());
    return std::pair(sparse.indices, sparse.values);
  });
  const auto [indices, values] = rows(constant({7, -1, 7}));
  EXPECT_TRUE(has_values(indices, {7, 0, 7}));
  EXPECT_TRUE(has_values(values, {2, 2, 0, 0, 0, 0}));
}

TEST(Recur, RejectsBadInputs) {
  const auto pairs = [](const Tensors& a) {
    return map_fn([](const Nest& p) { return p.at(0).tensor() + p.at(1).tensor(); }, a).flatten();
  };
  expect_error<ShapeError>(pairs, {ones({2}), ones({3})}, {"row for each", "[3]"});
  expect_error<ShapeError>(pairs, {1.0, 2.0}, {"map_fn", "scalar"});
  const auto prefixes = [](const Tensors& a) {
    return map_fn([&](const Nest& n) { return a[0][Slice{.stop = n.tensor()}]; }, a[0]).flatten();
  };
  expect_error<ShapeError>(prefixes, {constant({1, 2})}, {"[1]", "[2]"});
}

TEST(Recur, NamesTheOpThatMakesANaN) {
  const auto logs = function(
      [](const Tensor& x) { return map_fn([](const Nest& row) { return log(row); }, x).tensor(); });
  enable_check_numerics();
  EXPECT_TRUE(has_values(logs(ones({2})), {0, 0}));
  EXPECT_TRUE(throws<NumericsError>([&] { logs(-ones({2})); }, {"log"}));
  enable_check_numerics(false);
}

TEST(Recur, ShowsItsBodyInAProfile) {
  const auto sums = function([](const Tensor& x) {
    return foldl([](const Nest& a, const Nest& b) { return cumsum(a.tensor() + b.tensor()); }, x)
        .tensor();
  });
  EXPECT_TRUE(has_words(to_string(sums.profile(ones({5, 3}))), {"loop", "cumsum"}));
}

Nest times(const Nest& a, const Nest& b) { return a.tensor() * b.tensor(); }

TEST(Scan, StacksEachTotal) {
  const auto scanned = [](const ScanOptions& options) -> Computation {
    return [=](const Tensors& a) { return scan(times, a[0], options).flatten(); };
  };
  const Tensors x = {constant({2.0F, 3.0F, 4.0F})};
  expect_value_and_gradient(scanned({}), x, {2, 6, 24}, {16, 10, 6});
  expect_value_and_gradient(scanned({.reverse = true}), x, {24, 12, 4}, {12, 12, 10});
  expect_value_and_gradient(scanned({.initializer = Tensor(0.5)}), x, {1, 3, 12}, {8, 5, 3});
  expect_value_and_gradient(scanned({.initializer = Tensor(0.5)}), {zeros({0})}, {}, {});
}

TEST(Fold, GoesEitherWay) {
  const auto digits = [](const Nest& n, const Nest& d) { return n.tensor() * 10 + d.tensor(); };
  const Tensors x = {constant({1.0F, 2.0F, 3.0F})};
  expect_value_and_gradient([&](const Tensors& a) { return foldl(digits, a[0]).flatten(); }, x,
                            {123}, {100, 10, 1});
  expect_value_and_gradient(
      [&](const Tensors& a) { return foldr(digits, a[0], Tensor(4.0)).flatten(); }, x, {4321},
      {1, 10, 100});
  expect_error<ValueError>([&](const Tensors& a) { return foldl(digits, a[0]).flatten(); },
                           {zeros({0})}, {"initializer"});
}

TEST(MapFn, GivesNoRowsTheirShape) {
  const auto doubled = [](const Tensors& a) {
    return map_fn([](const Nest& row) { return concat({row, row}, 0); }, a[0]).flatten();
  };
  const Tensors x = {zeros({0, 3})};
  in_every_mode(doubled, x,
                [&](const Computation& f) { EXPECT_EQ(f(x)[0].shape(), (Shape{0, 6})); });
}

TEST(MapFn, TakesNoRowsEagerlyEvenIfItNeedsData) {
  const auto by_data = [](const Nest& row) { return row.tensor() * row.tensor().item(); };
  EXPECT_EQ(map_fn(by_data, zeros({0, 1})).tensor().shape(), (Shape{0, 1}));
}

TEST(MapFn, RunsNothingOfItsBodyForNoRows) {
  const auto below_top = [](const Tensors& a) {
    return map_fn([&](const Nest& x) { return x.tensor() - gather(a[0], argmax(a[0], 0)); }, a[0])
        .flatten();
  };
  const auto compiled =
      function(Computation(below_top), {.input_signature = {{{{kUnknown}, float32}}}});
  EXPECT_TRUE(has_values(compiled({zeros({0})})[0], {}));
  EXPECT_TRUE(has_values(compiled({constant({1.0F, 3.0F})})[0], {-2, 0}));
}

}  // namespace
}  // namespace tideflow::testing
