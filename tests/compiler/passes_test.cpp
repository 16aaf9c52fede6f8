// Each test checks that a rewrite happened, by reading the printed graph, and that the result is
// right.

#include <cmath>

#include "support/expect.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

int count_of(std::string_view op, const std::string& graph) {
  const std::string call = " " + std::string(op) + "(";
  int count = 0;
  for (std::size_t at = 0; (at = graph.find(call, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST(Printing, ShowsTheGraphBeforeAndAfter) {
  const auto layer = function([](const Tensor& x) {
    const NameScope scope("dense");
    return relu(matmul(x, x) + 1);
  });
  EXPECT_EQ(layer.graph(ones({2, 2})),
            R"(graph(%0: float32[2, 2]) {
  %1: float32[2, 2] = matmul(%0, %0) transpose_a=false transpose_b=false  # dense
  %3: float32[2, 2] = add(%1, 1)  # dense
  %4: float32[2, 2] = relu(%3)  # dense
  return %4
}
)");
  EXPECT_TRUE(has_words(layer.optimized_graph(ones({2, 2})),
                        {"= fused(%0, %0, 1)", "  %4: float32[2, 2] = add("}));
}

TEST(Passes, RemoveDeadCodeButNoEffect) {
  const Variable unread(1.0F);
  const Variable written(1.0F);
  const auto f = function([&](const Tensor& x) {
    exp(x * unread);
    written.assign(x);
    return -x;
  });
  EXPECT_EQ(count_of("exp", f.graph(2.0F)), 1);
  EXPECT_EQ(count_of("exp", f.optimized_graph(2.0F)), 0);
  EXPECT_EQ(count_of("read_variable", f.optimized_graph(2.0F)), 0);
  EXPECT_TRUE(has_values(f(2.0F), {-2}));
  EXPECT_TRUE(has_values(written, {2}));
}

TEST(Passes, MergeCommonSubexpressionsButNoDraws) {
  const auto f = function([](const Tensor& x) {
    return std::pair(exp(x * 2) + exp(x * 2), random::uniform({}) == random::uniform({}));
  });
  EXPECT_EQ(count_of("exp", f.optimized_graph(1.0F)), 1);
  EXPECT_TRUE(has_values(f(1.0F).first, {2 * std::exp(2.0)}));
  EXPECT_FALSE(f(1.0F).second.item<bool>());
}

TEST(Passes, FoldConstantsButNoVariables) {
  const Variable v(4.0F);
  const Tensor captured = constant({9.0F});
  const auto f = function([&] { return sqrt(captured) + sqrt(v); });
  EXPECT_EQ(count_of("sqrt", f.optimized_graph()), 1);
  EXPECT_TRUE(has_values(f(), {5}));
  v.assign(16);
  EXPECT_TRUE(has_values(f(), {7}));
}

TEST(Passes, FoldShapeArithmetic) {
  const auto flat = function([](const Tensor& x) { return reshape(x, {dim(x, 0) * dim(x, 1)}); },
                             {.input_signature = {{{{kUnknown, kUnknown}, float32}}}});
  EXPECT_EQ(count_of("dimension", flat.graph(ones({2, 3}))), 2);
  EXPECT_EQ(count_of("dimension", flat.optimized_graph(ones({2, 3}))), 0);
  EXPECT_EQ(flat(ones({2, 3})).shape(), (Shape{6}));
}

TEST(Passes, LeaveTransposesToTheProduct) {
  const auto gram = function([](const Tensor& x) { return matmul(transpose(x), x); });
  const Tensor x = constant({1.0F, 2.0F}, {1, 2});
  EXPECT_EQ(count_of("transpose", gram.optimized_graph(x)), 0);
  EXPECT_TRUE(has_values(gram(x), {1, 2, 2, 4}));
}

TEST(Passes, FuseAChainWithItsSlicesAndBroadcasts) {
  const auto gate = function([](const Tensor& x) {
    const Tensors halves = split(x, 2, 1);
    return where(halves[0] > 0, halves[0] * halves[1], zeros({2, 1})) + constant({10.0F});
  });
  const Tensor x = constant({2.0F, 3.0F, -1.0F, 4.0F}, {2, 2});
  EXPECT_EQ(gate.profile(x, 1).steps.size(), 1) << gate.optimized_graph(x);
  EXPECT_TRUE(has_values(gate(x), {16, 10}));
}

TEST(Passes, FuseALaterOpWhoseInputsAreReady) {
  const auto f = function([](const Tensor& x) {
    const Tensor doubled = x * 2;
    const Tensor total = reduce_sum(doubled);
    const Tensor shifted = doubled + 3;
    return std::pair(shifted, shifted - total);
  });
  const Tensor x = constant({1.0F, 2.0F});
  const Profile profile = f.profile(x, 1);
  ASSERT_EQ(profile.steps.size(), 3) << f.optimized_graph(x);
  EXPECT_EQ(count_of("fused", f.optimized_graph(x)), 1);
  EXPECT_LT(f.optimized_graph(x).find(" add("), f.optimized_graph(x).find(" sum_to("));
  EXPECT_TRUE(has_values(f(x).first, {5, 7}));
  EXPECT_TRUE(has_values(f(x).second, {-1, 1}));
}

TEST(Passes, UpdateAWeightInOnePassThatRidesOnItsGradient) {
  const Variable weight(ones({8, 4}));
  Adam optimizer({.learning_rate = 0.25});
  const auto step = function([&](const Tensor& x) {
    GradientTape tape;
    optimizer.minimize(reduce_sum(matmul(x, weight)), {weight}, tape);
  });
  int passes = 0;
  for (const Profile::Step& run : step.profile(ones({3, 8}), 1).steps) {
    if (run.op == "read_variable" || run.outputs.find("[8, 4]") == std::string::npos) continue;
    ++passes;
    EXPECT_TRUE(run.op.starts_with("matmul+")) << run.op;
  }
  EXPECT_EQ(passes, 1);
  EXPECT_TRUE(is_close(weight, fill({8, 4}, 0.75), 1e-5));
}

TEST(MemoryPlan, ReusesBuffersByLifetime) {
  const auto chain = function([](Tensor x) {
    for (int i = 0; i < 20; ++i) x = reverse(cumsum(x), {0}) * 0.0F + 1;
    return reduce_sum(x);
  });
  constexpr std::size_t kBytes = 4096 * sizeof(float);
  EXPECT_LT(chain.profile(ones({4096}), 1).arena_bytes, 3 * kBytes);
  EXPECT_TRUE(has_values(chain(ones({4096})), {4096}));
}

}  // namespace
}  // namespace tideflow::testing
