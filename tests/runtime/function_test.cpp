#include "tideflow/runtime/function.h"

#include <numeric>
#include <thread>

#include "support/expect.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

TEST(Function, TracesOncePerShapeDTypeAndStaticValue) {
  const auto scale = function([](const Tensor& x, int factor) { return x * factor; });
  EXPECT_TRUE(has_values(scale(constant({1.0F}), 2), {2}));
  EXPECT_TRUE(has_values(scale(constant({4.0F}), 2), {8}));
  EXPECT_EQ(scale.trace_count(), 1);
  EXPECT_TRUE(has_values(scale(constant({4.0F}), 3), {12}));
  EXPECT_TRUE(has_values(scale(constant({1.0F, 2.0F}), 3), {3, 6}));
  EXPECT_TRUE(has_values(scale(constant({1, 2}), 3), {3, 6}));
  EXPECT_EQ(scale.trace_count(), 4);
}

TEST(Function, WarnsOnceWhenItKeepsRetracing) {
  const CapturedWarnings warnings;
  const auto shift = function([](const Tensor& x, int by) { return x + by; }, {.name = "shift"});
  for (int by = 0; by < 100; ++by) EXPECT_TRUE(has_values(shift(1, by), {1.0 + by}));
  ASSERT_EQ(warnings.messages().size(), 1);
  EXPECT_TRUE(has_words(warnings.messages()[0], {"shift", "argument 1 was 3 and is now 4"}));
}

TEST(Function, SeesTheScopeOfEachCall) {
  const auto root = function([](const Tensor& x) { return check_numerics(sqrt(x), "root"); });
  for (const std::string_view name : {"train", "test"}) {
    const NameScope scope(name);
    EXPECT_TRUE(throws<NumericsError>([&] { root(-1.0F); }, {name}));
  }
}

TEST(Function, TakesAndReturnsNests) {
  const Function swap([](const Nest& in) {
    return Nest::dict({{"sum", in.at("a").tensor() + in.at("b").at(0).tensor()},
                       {"same", in.at("a")},
                       {"label", Nest::of(std::string("text"))}});
  });
  const Nest out = swap(Nest::dict({{"a", constant({1})}, {"b", Tensors{constant({2})}}}));
  EXPECT_EQ(to_string(out), R"({sum: int32[1], same: int32[1], label: "text"})");
  EXPECT_TRUE(has_values(out.at("sum"), {3}));
  EXPECT_TRUE(has_values(out.at("same"), {1}));
}

TEST(Function, UnknownDimensionsCostNoRetrace) {
  const auto halves = function(
      [](const Tensor& x) {
        const Tensor rows = reshape(x, {shape(x)[0] * 2, shape(x)[1] / Dim(2)});
        EXPECT_EQ(rows.shape(), (Shape{kUnknown, 2}));
        return reduce_mean(rows, 0);
      },
      {.name = "halves", .input_signature = {{{{kUnknown, 4}, float32}}}});
  for (int rows = 1; rows < 50; ++rows) {  // More sizes than there is room for plans.
    const Tensor x = reshape(range(rows * 4, float32), {rows, 4});
    EXPECT_TRUE(has_values(halves(x), {(2.0 * rows) - 1, 2.0 * rows}));
  }
  EXPECT_EQ(halves.trace_count(), 1);
  EXPECT_TRUE(throws<ShapeError>([&] { halves(ones({2, 3})); }, {"halves", "[2, 3]", "[?, 4]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { halves(ones({2, 4}, int32)); }, {"int32", "float32"}));
}

TEST(Function, ReducesRetracingOnRequest) {
  const auto total =
      function([](const Tensor& x) { return reduce_sum(x); }, {.reduce_retracing = true});
  for (int size = 0; size < 5; ++size)
    EXPECT_TRUE(has_values(total(ones({size, 2})), {2.0 * size}));
  EXPECT_EQ(total.trace_count(), 2);
}

TEST(Function, ShapesMayDependOnData) {
  const auto positives = function([](const Tensor& x) {
    const Tensor kept = boolean_mask(x, x > 0);
    return std::pair(kept * 2, reduce_sum(kept) + x);
  });
  const auto [some, shifted] = positives(constant({1.0F, -1.0F, 3.0F}));
  EXPECT_TRUE(has_values(some, {2, 6}));
  EXPECT_TRUE(has_values(shifted, {5, 3, 7}));
  EXPECT_EQ(positives(zeros({3})).first.shape(), (Shape{0}));
}

TEST(Function, AShapeErrorFoundLateStillNamesItsScope) {
  const TensorSpec vector{{kUnknown}, float32};
  const auto sum = function(
      [](const Tensor& a, const Tensor& b) {
        const NameScope scope("merge");
        return a + b;
      },
      {.input_signature = {{vector, vector}}});
  EXPECT_TRUE(throws<ShapeError>([&] { sum(ones({2}), ones({3})); }, {"add in \"merge\"", "[3]"}));
  EXPECT_TRUE(has_values(sum(ones({2}), ones({1})), {2, 2}));
}

TEST(Function, AnImpossibleAllocationThrows) {
  const auto huge = function([](const Tensor& x) { return cumsum(fill({1L << 40}, x))[5]; });
  EXPECT_TRUE(throws<AllocationError>([&] { huge(1.0F); }, {"GiB"}));
}

TEST(Function, ATracedTensorHasNoDataAndCannotLeak) {
  Tensor leaked;
  const auto leak = function([&](const Tensor& x) {
    leaked = exp(x);
    EXPECT_TRUE(throws<StateError>([&] { leaked.item(); }, {"exp", "no data"}));
  });
  leak(1.0F);
  EXPECT_TRUE(throws<StateError>([&] { leaked + 1; }, {"exp", "compiled function"}));
  const auto other = function([&] { return leaked + 1; });
  EXPECT_TRUE(throws<StateError>([&] { other(); }, {"exp", "outside"}));
}

TEST(Function, RecoversFromAnErrorInTracingOrRunning) {
  bool fail = true;
  const auto lookup = function([&](const Tensor& index) {
    if (fail) throw std::runtime_error("from the body");
    return gather(constant({10.0F, 20.0F}), index);
  });
  EXPECT_THROW(lookup(0), std::runtime_error);
  EXPECT_TRUE(executing_eagerly());
  fail = false;
  EXPECT_TRUE(throws<IndexError>([&] { lookup(7); }, {"gather", "7", "[0, 2)"}));
  EXPECT_TRUE(has_values(lookup(1), {20}));
}

TEST(Function, CallsOtherFunctions) {
  const auto inner = function([](const Tensor& x) { return x * x; });
  const auto outer = function([&](const Tensor& x) { return inner(x) + inner(x + 1); });
  EXPECT_TRUE(has_values(outer(2.0F), {13}));
}

TEST(Function, CarriesStrings) {
  const auto reversed =
      function([](const Tensor& x) { return reverse(concat({x, x}, 0), {0})[Slice{1}]; });
  EXPECT_EQ(reversed(constant<std::string>({"a", "b"})).to_vector<std::string>(),
            (std::vector<std::string>{"a", "b", "a"}));
}

TEST(Function, ConcurrentCallsDoNotShareMemory) {
  const auto total = function([](const Tensor& x) { return reduce_sum(cumsum(x * ones({1000}))); });
  std::vector<int> wrong(4);
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 100; ++i)
        wrong[t] += static_cast<int>(total(1.0 * t).item() != 500500.0 * t);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(std::accumulate(wrong.begin(), wrong.end(), 0), 0);
  EXPECT_EQ(total.trace_count(), 1);
}

TEST(Function, ProfilesByOpAndScope) {
  const Variable calls(0);
  const auto step = function([&](const Tensor& x) {
    assign_add(calls, 1);
    const NameScope scope("layer");
    return cumsum(relu(matmul(x, x) + 1));
  });
  const Profile profile = step.profile(ones({64, 64}), 3);
  EXPECT_TRUE(has_values(calls, {3}));
  using ::testing::AllOf, ::testing::Contains, ::testing::Field, ::testing::Gt;
  EXPECT_THAT(profile.by_op(), Contains(AllOf(Field(&Profile::Total::name, "matmul+add+relu"),
                                              Field(&Profile::Total::seconds, Gt(0)))));
  EXPECT_THAT(profile.by_scope(), Contains(AllOf(Field(&Profile::Total::name, "layer"),
                                                 Field(&Profile::Total::steps, 2))));
  EXPECT_TRUE(has_words(to_string(profile), {"matmul+add+relu", "cumsum", "layer"}));
}

}  // namespace
}  // namespace tideflow::testing
