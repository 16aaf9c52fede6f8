#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>

#include "support/elementwise.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Body = std::function<Tensors(const Tensors&)>;

Tensors random_tensors(const std::vector<Shape>& shapes, DType dtype = float32) {
  Tensors tensors;
  for (const Shape& shape : shapes) tensors.push_back(random_tensor(shape, dtype, tensors.size()));
  return tensors;
}

// Small whole numbers, whose products are exact in any order of summation.
Tensor whole_numbers(const Shape& shape, std::uint64_t seed, DType dtype = float32) {
  return cast(random_tensor(shape, int32, seed, {-2, 3}), dtype);
}

void expect_identical(const Tensors& actual, const Tensors& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(identical(actual[i].array(), expected[i].array()))
        << "result " << i << ": " << is_close(actual[i], expected[i], 0).message();
  }
}

// The body must fuse, and give the bits that it gives op by op.
void expect_fused_like_eager(const Body& body, const Tensors& inputs) {
  const auto compiled = function(body);
  const std::string graph = compiled.optimized_graph(inputs);
  SCOPED_TRACE(graph);
  EXPECT_TRUE(has_words(graph, {"fused"}));
  expect_identical(compiled(inputs), body(inputs));
}

// Each test runs on one thread, and on a number that divides no size evenly.
class Fused : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override { set_num_threads(GetParam()); }
  void TearDown() override { set_num_threads(saved_threads_); }

 private:
  int saved_threads_ = num_threads();
};

INSTANTIATE_TEST_SUITE_P(Threads, Fused, ::testing::Values(1, 3),
                         ::testing::PrintToStringParamName());

TEST_P(Fused, ChainsOfAnyLengthMatchEager) {
  const Body body = [](const Tensors& in) -> Tensors {
    const Tensor gate = sigmoid(in[0] * in[1] + 0.5);
    return {gate * tanh(in[1]) + (1 - gate) * exp(in[0]) - log(abs(in[0]) + gate)};
  };
  for (const std::int64_t size : {1, 3, 8, 15, 16, 17, 65, 1023, 2049, 100'003}) {
    expect_fused_like_eager(body, random_tensors({{size}, {size}}));
  }
  expect_fused_like_eager(body, random_tensors({{}, {}}));
  expect_fused_like_eager(body, random_tensors({{5, 1001}, {5, 1001}}, float64));
}

TEST_P(Fused, EveryKindOfBroadcastMatchesAPlainLoop) {
  const std::vector<std::vector<Shape>> cases = {
      {{300, 10}, {10}, {}},
      {{70, 32}, {32}, {70, 1}},
      {{9, 256}, {1, 256}, {9, 1}},
      {{900, 3}, {3}, {900, 1}},
      {{2, 3001}, {3001}, {2, 1}},
      {{37, 1}, {1, 41}, {1}},
      {{7, 11, 13}, {7, 1, 13}, {11, 1}},
      {{5, 1, 7, 1, 3}, {4, 1, 6, 1}, {5, 4, 1, 1, 3}},
      {{6, 5, 4, 9}, {4, 9}, {6, 5, 1, 1}},
  };
  const Body body = [](const Tensors& in) -> Tensors { return {in[0] * in[1] - in[2] + in[1]}; };
  for (const std::vector<Shape>& shapes : cases) {
    for (const DType dtype : {float32, int64}) {
      const Tensors in = random_tensors(shapes, dtype);
      const NdArrays plain = {NdArray::of(in[0]), NdArray::of(in[1]), NdArray::of(in[2])};
      NdArray expected(broadcast_shapes(broadcast_shapes(shapes[0], shapes[1]), shapes[2]));
      for (const Ints& i : indices_of(expected.shape)) {
        const double y = plain[1].broadcast_at(i);
        expected.at(i) = plain[0].broadcast_at(i) * y - plain[2].broadcast_at(i) + y;
      }
      EXPECT_TRUE(is_close(body(in)[0], expected.to_tensor(dtype)));
      expect_fused_like_eager(body, in);
    }
  }
}

TEST_P(Fused, LargeBroadcastsDoNotDependOnTheSplit) {
  const Body body = [](const Tensors& in) -> Tensors { return {tanh(in[0] + in[1]) * in[2]}; };
  const std::vector<std::vector<Shape>> cases = {{{1001, 100}, {100}, {1001, 1}},
                                                 {{2, 50'001}, {50'001}, {2, 1}},
                                                 {{41, 500, 5}, {41, 1, 5}, {500, 1}}};
  for (const std::vector<Shape>& shapes : cases) {
    const Tensors in = random_tensors(shapes);
    set_num_threads(1);
    const Tensors on_one_thread = body(in);
    set_num_threads(GetParam());
    expect_identical(body(in), on_one_thread);
    expect_fused_like_eager(body, in);
  }
}

TEST_P(Fused, GatesSlicedFromOneTensorMatchEager) {
  const Body cell = [](const Tensors& in) -> Tensors {
    const Tensors gates = split(in[0], 4, -1);
    const Tensor c = sigmoid(gates[1]) * in[1] + sigmoid(gates[0]) * tanh(gates[2]);
    return {sigmoid(gates[3]) * tanh(c), c};
  };
  for (const std::int64_t units : {1, 5, 8, 20, 128, 2100}) {
    expect_fused_like_eager(cell, random_tensors({{33, 4 * units}, {33, units}}));
  }
}

TEST_P(Fused, SteppedAndReversedSlicesMatchEager) {
  const Slice all{};
  const Slice backwards{.step = -1};
  const Body body = [&](const Tensors& in) -> Tensors {
    const Tensor even = in[0][{all, all, Slice{.step = 2}}];
    const Tensor odd_reversed = in[0][{backwards, all, Slice{.step = -2}}];
    const Tensor inner = in[1][{Slice{1, -1}, Slice{2}, Slice{.stop = -3}}];
    return {even * odd_reversed + inner, in[2][{all, backwards}] - in[2] * even, odd_reversed};
  };
  expect_fused_like_eager(body, random_tensors({{6, 30, 22}, {8, 32, 14}, {6, 30, 11}}));
}

TEST_P(Fused, BroadcastsThatAreResultsMatchEager) {
  const Body body = [](const Tensors& in) -> Tensors {
    const Tensor wide = broadcast_to(in[1], dims(in[0]));
    return {wide, exp(wide) * in[0], wide + 1};
  };
  for (const Shape& shape : {Shape{}, Shape{50}, Shape{60, 1}}) {
    expect_fused_like_eager(body, random_tensors({{60, 50}, shape}));
  }
}

TEST_P(Fused, MixedDtypesMatchEager) {
  const Body body = [](const Tensors& in) -> Tensors {
    const Tensor pixels = cast(in[0], float32) * 0.01;
    const Tensor keep = ((pixels > in[1]) & in[2]) | (cast(in[0], int64) * 3 == 300);
    const Tensor precise = cast(where(keep, pixels, -in[1]), float64) * 1e3;
    return {keep, precise, cast(precise, int32) + 1, cast(keep, float32) * pixels};
  };
  for (const std::int64_t width : {3, 47, 3000}) {
    expect_fused_like_eager(body, {random_tensor({45, width}, uint8, 0, {0, 256}),
                                   random_tensor({width}), random_tensor({45, 1}, boolean)});
  }
}

TEST_P(Fused, PairsOfOpsRoundLikeSingleOnes) {
  const Body body = [](const Tensors& in) -> Tensors {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    const Tensor& z = in[2];
    const Tensor first = z + x * y;
    const Tensor second = (first - y) * z;
    const Tensor third = x - second / y;
    const Tensor fourth = y * (third * z) - x;
    const Tensor fifth = z - square(fourth) * y;
    const Tensor sixth = (square(fifth) - x + y) + z;
    return {first, third, fifth, relu(x + sixth), y + sqrt(abs(sixth)), x * z - y};
  };
  expect_fused_like_eager(body, random_tensors({{21, 101}, {101}, {}}));
  expect_fused_like_eager(body, random_tensors({{2500}, {2500}, {2500}}));
}

TEST_P(Fused, MovingAveragesRoundLikeSingleOps) {
  const Body body = [](const Tensors& in) -> Tensors {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    const Tensor& rate = in[2];
    const Tensor first = y + (x - y) * rate;
    const Tensor computed = x * 3;
    const Tensor second = computed + (square(first) - computed) * (rate * y);
    const Tensor third = second + (x * y - second) * square(rate);
    // Each of these is nearly an average, or has a part that something else needs.
    const Tensor gap = third - x;
    return {first, x + gap * rate, gap, y + (third - first) * rate, y + (square(x + y) - y) * x};
  };
  expect_fused_like_eager(body, random_tensors({{21, 101}, {21, 101}, {}}));
  expect_fused_like_eager(body, random_tensors({{2500}, {2500}, {2500}}));
}

TEST_P(Fused, GradientsOfGatesMatchEager) {
  const Body body = [](const Tensors& in) {
    GradientTape tape;
    for (const Tensor& input : in) tape.watch(input);
    return tape.gradient(square(sigmoid(in[0]) * tanh(in[1]) + relu(in[0]) * in[2]), in);
  };
  expect_fused_like_eager(body, random_tensors({{32, 100}, {32, 100}, {32, 100}}));
}

TEST_P(Fused, WorkOnAProductMatchesEager) {
  const Body dense = [](const Tensors& in) -> Tensors {
    const Tensor product = matmul(in[0], in[1]);
    return {relu(product + in[2]) * in[3], product, product > 0};
  };
  for (const Ints& sizes : std::vector<Ints>{
           {1, 3, 1}, {40, 5, 1}, {7, 9, 3}, {100, 16, 10}, {33, 20, 130}, {301, 64, 515}}) {
    for (const DType dtype : {float32, float64}) {
      expect_fused_like_eager(
          dense, {whole_numbers({sizes[0], sizes[1]}, 0, dtype),
                  whole_numbers({sizes[1], sizes[2]}, 1, dtype), random_tensor({sizes[2]}, dtype),
                  random_tensor({sizes[0], 1}, dtype)});
    }
  }
  expect_fused_like_eager(dense, {whole_numbers({4, 9, 6}, 0), whole_numbers({4, 6, 20}, 1),
                                  random_tensor({4, 1, 20}), random_tensor({9, 20})});
}

TEST_P(Fused, ASumWithAProductMatchesEager) {
  const Body body = [](const Tensors& in) -> Tensors { return {in[2] + matmul(in[0], in[1])}; };
  for (const Ints& sizes :
       std::vector<Ints>{{2, 3, 9}, {13, 20, 100}, {200, 50, 75}, {7, 300, 40}}) {
    const auto [m, k, n] = std::tuple(sizes[0], sizes[1], sizes[2]);
    for (const Shape& term : {Shape{n}, Shape{m, n}, Shape{m, 1}}) {
      expect_fused_like_eager(body, random_tensors({{m, k}, {k, n}, term}));
    }
  }
  expect_fused_like_eager(body, random_tensors({{3, 5, 4}, {3, 4, 11}, {3, 5, 11}}));
}

TEST_P(Fused, PartsAreWrittenStraightIntoAConcat) {
  const Body body = [](const Tensors& in) -> Tensors {
    const Tensor gate = sigmoid(in[0]);
    const Tensor scaled = gate * in[1];
    return {concat({gate, in[1], scaled, gate, broadcast_to(in[2], dims(gate))}, -1), scaled};
  };
  for (const Shape& shape :
       {Shape{8}, Shape{1, 64}, Shape{10, 20}, Shape{3, 7, 9}, Shape{90, 2100}}) {
    const Tensors in = random_tensors({shape, shape, {}});
    expect_fused_like_eager(body, in);
    EXPECT_EQ(function(body).profile(in, 1).steps.size(), 1);
  }
  expect_fused_like_eager(
      [](const Tensors& in) -> Tensors {
        const Tensor both = concat({matmul(in[0], in[1]), tanh(matmul(in[0], in[2]))}, 1);
        return {exp(both), concat({both * 2, both}, 0)};
      },
      random_tensors({{37, 5}, {5, 19}, {5, 19}}));
}

// Runs three steps on variables, compiled and eagerly. `step` maps their values to their next ones.
void expect_updates_like_eager(const Body& step, const Tensors& initial) {
  Variables variables;
  for (const Tensor& value : initial) variables.emplace_back(value);
  const auto update = function([&] {
    const Tensors next = step(Tensors(variables.begin(), variables.end()));
    for (std::size_t i = 0; i < next.size(); ++i) variables[i].assign(next[i]);
  });
  Tensors expected = initial;
  for (int i = 0; i < 3; ++i) {
    update();
    const Tensors next = step(expected);
    std::copy(next.begin(), next.end(), expected.begin());
  }
  expect_identical(Tensors(variables.begin(), variables.end()), expected);
}

Tensors adam(const Tensors& state, const Tensor& gradient) {
  const Tensor m = state[1] + (gradient - state[1]) * 0.1;
  const Tensor v = state[2] + (square(gradient) - state[2]) * 0.001;
  return {state[0] - m * 0.01 / (sqrt(v) + 1e-7), m, v};
}

TEST_P(Fused, OptimizerStateUpdatesInPlace) {
  for (const Shape& shape : {Shape{1, 5}, Shape{32, 32}, Shape{67, 13}, Shape{259, 301}}) {
    Tensors state = random_tensors({shape, shape, shape, shape});
    state[2] = abs(state[2]);
    expect_updates_like_eager([](const Tensors& s) { return adam(s, s[3]); }, state);

    state[3] = whole_numbers({10, shape[0]}, 0);
    state.push_back(whole_numbers({10, shape[1]}, 1));
    expect_updates_like_eager(
        [](const Tensors& s) { return adam(s, matmul(s[3], s[4], {.transpose_a = true})); }, state);
  }
}

TEST_P(Fused, AnInputThatIsStillNeededIsNotOverwritten) {
  const Tensors state = random_tensors({{70, 70}, {70, 70}});
  expect_updates_like_eager(
      [](const Tensors& s) -> Tensors {
        const Tensor first = s[0] * 0.5 + s[1];
        return {first, tanh(first) - s[0]};
      },
      state);
  expect_updates_like_eager(
      [](const Tensors& s) -> Tensors { return {s[0] * 0.5 + s[0][Slice{.step = -1}]}; }, state);
  expect_updates_like_eager(
      [](const Tensors& s) -> Tensors { return {sign(s[0] - matmul(s[0], s[1]))}; },
      {whole_numbers({200, 200}, 0), whole_numbers({200, 200}, 1)});
}

}  // namespace
}  // namespace tideflow::testing
