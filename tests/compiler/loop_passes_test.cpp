// Each test compares a compiled loop with the eager one, and reads the optimised graph to see that
// the work went where it should. The batches are too small to be split among threads.

#include <cmath>
#include <functional>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/control/branches.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

/// A printed graph, sorted into its outermost loops and the rest.
struct LoopListing {
  std::vector<std::string> loops;
  std::string outside;

  explicit LoopListing(const std::string& graph) {
    std::istringstream lines(graph);
    std::size_t loop_indent = 0;
    for (std::string line; std::getline(lines, line);) {
      const std::size_t indent = line.find_first_not_of(' ');
      if (indent <= loop_indent) loop_indent = 0;
      (loop_indent > 0 ? loops.back() : outside) += line + "\n";
      if (loop_indent == 0 && line.find(" loop(") != std::string::npos) {
        loop_indent = indent;
        loops.emplace_back();
      }
    }
  }
};

int uses_of(std::string_view op, const std::string& text) {
  const std::string call = " " + std::string(op) + "(";
  int count = 0;
  for (std::size_t at = 0; (at = text.find(call, at)) != std::string::npos; ++at) ++count;
  return count;
}

Tensors samples(const std::vector<Dims>& shapes) {
  random::set_seed(1);
  Tensors tensors;
  for (const Dims& shape : shapes) {
    tensors.push_back(random::normal(shape, {.stddev = 0.3, .dtype = float64}));
  }
  return tensors;
}

using LoopProgram = std::function<Tensors(const Tensors&)>;

LoopListing compare_with_eager(const LoopProgram& program, const Tensors& inputs) {
  const auto compiled = function([&](const Tensors& arguments) { return program(arguments); });
  random::set_seed(2);
  const Tensors expected = program(inputs);
  const Tensor next_draw = random::uniform({});
  random::set_seed(2);
  const Tensors actual = compiled(inputs);
  EXPECT_TRUE(is_close(random::uniform({}), next_draw, 0));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(is_close(actual[i], expected[i], 1e-10)) << "result " << i;
  }
  return LoopListing(compiled.optimized_graph(inputs));
}

/// The program's results, and the gradients of their squares by its inputs from `first` on.
LoopProgram with_gradients(const LoopProgram& program, std::ptrdiff_t first = 0) {
  return [=](const Tensors& inputs) {
    const Tensors sources(inputs.begin() + first, inputs.end());
    GradientTape tape;
    for (const Tensor& source : sources) tape.watch(source);
    Tensors results = program(inputs);
    Tensors squares;
    for (const Tensor& result : results) squares.push_back(reduce_sum(result * result));
    for (const Tensor& gradient : tape.gradient(add_n(squares), sources)) {
      results.push_back(gradient);
    }
    return results;
  };
}

using Transition = std::function<Tensor(const Tensor& h, const Tensor& x)>;

/// The states after each row of `xs`.
Tensor states_of(const Transition& next, const Tensor& initial, const Tensor& xs,
                 bool reverse = false) {
  const auto step = [&](const Nest& h, const Nest& x) -> Nest { return next(h, x); };
  return scan(step, xs, {.initializer = initial, .reverse = reverse});
}

TEST(HoistInvariants, TakesWhatNoStepChanges) {
  const LoopListing graph = compare_with_eager(
      [](const Tensors& in) -> Tensors {
        const auto step = [&](const Nest& h, const Nest& x) {
          return Recurred{tanh(Tensor(h) * exp(in[1]) + Tensor(x)), sin(in[1])};
        };
        const Recurred all = recur(step, in[1], in[0]);
        return {all.state, all.outputs};
      },
      samples({{5, 3}, {3}}));
  EXPECT_EQ(uses_of("exp", graph.loops.at(0)), 0);
  EXPECT_EQ(uses_of("sin", graph.loops.at(0)), 0);
  EXPECT_EQ(uses_of("tanh", graph.loops.at(0)), 1);
}

TEST(HoistInvariants, LeavesAnErrorThatMayNeverCome) {
  const auto f = function([](const Tensor& x, const Tensor& table, const Tensor& index) {
    return std::get<0>(while_loop(
        [](const Tensor& total) { return total < 10; },
        [&](const Tensor& total) { return std::tuple(total + gather(exp(table), index)); },
        std::tuple(x)));
  });
  const Tensor table = zeros({2});
  EXPECT_TRUE(has_values(f(7.5F, table, 1), {10.5}));
  EXPECT_TRUE(has_values(f(11.0F, table, 5), {11}));
  EXPECT_THROW(f(0.0F, table, 5), IndexError);
  EXPECT_EQ(uses_of("exp", LoopListing(f.optimized_graph(0.0F, table, 1)).loops.at(0)), 0);
}

TEST(HoistInvariants, KeepsAnErrorBehindTheAssignmentsBeforeIt) {
  const Variable count(0);
  const Variable scale(2.0F);
  const auto f = function([&](const Tensor& xs, const Tensor& index) -> Tensor {
    return map_fn(
        [&](const Nest& x) -> Nest {
          assign_add(count, 1);
          return Tensor(x) * exp(scale) + gather(xs, index) * cast(count, float32);
        },
        xs);
  });
  EXPECT_THROW(f(zeros({4}), 9), IndexError);
  EXPECT_TRUE(has_values(count, {1}));
  const double factor = std::exp(2.0);
  EXPECT_TRUE(has_values(f(constant({1.0F, 2.0F}), 0), {factor + 2, 2 * factor + 3}));
  EXPECT_TRUE(has_values(count, {3}));
  EXPECT_EQ(uses_of("exp", LoopListing(f.optimized_graph(zeros({4}), 0)).loops.at(0)), 0);
}

TEST(HoistDraws, TakesAllKeysInTheOrderOfTheSteps) {
  for (const bool reverse : {false, true}) {
    const LoopListing graph = compare_with_eager(
        with_gradients([&](const Tensors& in) -> Tensors {
          const auto cell = [&](const Tensor& h, const Tensor& x) {
            return tanh(matmul(dropout(h, 0.5), in[2]) + x +
                        random::normal({3}, {.dtype = float64}));
          };
          const auto row = [&](const Tensor& h, const Tensor& xs) {
            return reduce_mean(states_of(cell, dropout(h, 0.25), xs, !reverse), 0);
          };
          return {states_of(row, in[1], in[0], reverse)};
        }),
        samples({{3, 4, 2, 3}, {2, 3}, {3, 3}}));
    EXPECT_EQ(uses_of("host_call", graph.outside), 1);
    for (const std::string& loop : graph.loops) {
      EXPECT_EQ(uses_of("host_call", loop), 0);
      EXPECT_TRUE(uses_of("dropout_mask", loop) == 0 || uses_of("matmul", loop) == 0);
    }
  }
}

TEST(HoistDraws, LeavesDrawsWhoseOrderDependsOnData) {
  const LoopListing graph = compare_with_eager(
      [](const Tensors& in) -> Tensors {
        const auto cell = [](const Tensor& h, const Tensor& x) {
          const auto draw = [] { return random::normal({}, {.dtype = float64}); };
          const Tensor first = draw();
          return h + first + cond(x > 0, draw, [&] { return x; });
        };
        return {states_of(cell, in[1], in[0])};
      },
      samples({{8}, {}}));
  EXPECT_EQ(uses_of("host_call", graph.loops.at(0)), 2);
}

TEST(LoopProducts, BecomeOnePerStepForACellWithManyGates) {
  const LoopProgram cell = [](const Tensors& in) -> Tensors {
    const auto step = [&](const Nest& h, const Nest& x) {
      const auto gate = [&](int k) {
        return matmul(x, in[2 + k]) + matmul(h, in[5 + k]) + in[8 + k];
      };
      const Tensor next = sigmoid(gate(0)) * Tensor(h) + sigmoid(gate(1)) * tanh(gate(2));
      return Recurred{next, softmax(matmul(next, in[11]))};
    };
    return {recur(step, in[1], in[0]).outputs};
  };
  // A shallow input joins the state's product, and a deep one precedes the loop.
  for (const std::int64_t depth : {2, 96}) {
    const Dims w = {depth, 12};
    const Dims u = {12, 12};
    const LoopListing graph = compare_with_eager(
        with_gradients(cell),
        samples({{5, 2, depth}, {2, 12}, w, w, w, u, u, u, {12}, {12}, {12}, {12, 4}}));
    ASSERT_EQ(graph.loops.size(), 2);
    for (const std::string& loop : graph.loops) {
      EXPECT_EQ(uses_of("matmul", loop), 1) << loop;
      EXPECT_EQ(uses_of("softmax", loop), 0);
      EXPECT_EQ(uses_of("sum_to", loop), 0);
    }
  }
}

TEST(LoopProducts, AreCutWhereAPartCanLeave) {
  const LoopProgram cell = [](const Tensors& in) -> Tensors {
    const auto next = [&](const Tensor& h, const Tensor& x) {
      return tanh(matmul(concat({x, in[3], h}, 1), in[2]));
    };
    return {states_of(next, in[1], in[0])};
  };
  const Tensors inputs = samples({{5, 2, 80}, {2, 16}, {103, 16}, {2, 7}});
  const LoopListing forward = compare_with_eager(cell, inputs);
  EXPECT_EQ(uses_of("concat", forward.loops.at(0)), 0);
  EXPECT_EQ(uses_of("matmul", forward.loops.at(0)), 1);
  for (const std::ptrdiff_t first : {0, 1}) {
    const LoopListing both = compare_with_eager(with_gradients(cell, first), inputs);
    EXPECT_EQ(uses_of("matmul", both.loops.at(1)), 1);
    EXPECT_EQ(both.loops.at(1).find("[2, 103] = matmul"), std::string::npos);
  }
}

TEST(MoveWork, FoldsTheStepsIntoBatchedProducts) {
  const LoopListing graph = compare_with_eager(
      with_gradients([](const Tensors& in) -> Tensors {
        const auto attend = [&](const Tensor& h, const Tensor& x) {
          const Tensor weights = softmax(matmul(h + x, in[2], {.transpose_b = true}));
          return matmul(weights, in[3]);
        };
        const auto look_up = [&](const Tensor& h, const Tensor& x) {
          return tanh(matmul(in[2], matmul(in[3], h, {.transpose_a = true})) + reduce_mean(x));
        };
        return {states_of(attend, in[1], in[0]), states_of(look_up, in[4], in[0])};
      }),
      samples({{5, 2, 3, 4}, {2, 3, 4}, {2, 6, 4}, {2, 6, 4}, {2, 6, 1}}));
  ASSERT_EQ(graph.loops.size(), 4);
  for (const std::string& loop : graph.loops) EXPECT_EQ(uses_of("matmul", loop), 2) << loop;
}

TEST(MoveWork, SeesThroughWeightsThatTheBodyPrepares) {
  const LoopListing graph =
      compare_with_eager(with_gradients([](const Tensors& in) -> Tensors {
                           const auto next = [&](const Tensor& h, const Tensor& x) {
                             const Tensor u = in[2] * in[3];
                             const Tensor reset = sigmoid(matmul(h, slice(u, {0, 0}, {3, 3})));
                             return tanh(matmul(reset * h, slice(u, {0, 3}, {3, 3})) + x);
                           };
                           return {states_of(next, in[1], in[0])};
                         }),
                         samples({{5, 2, 3}, {2, 3}, {3, 6}, {6}}));
  EXPECT_EQ(uses_of("matmul", graph.loops.at(1)), 2);
}

TEST(MoveWork, TurnsAMapIntoPlainOps) {
  const LoopListing graph = compare_with_eager(
      with_gradients(
          [](const Tensors& in) -> Tensors {
            const auto transform = [&](const Nest& row) -> Nest {
              const Tensor x = row;
              const Tensor picked = gather(in[1], argmax(x, 1));
              const Tensor joined = concat({transpose(x), slice(in[1], {0, 0}, {3, 1})}, 1);
              return matmul(log_softmax(picked), joined) * reduce_max(x) + reduce_sum(x, 0);
            };
            return {map_fn(transform, in[0])};
          },
          0),
      samples({{5, 2, 3}, {3, 3}}));
  EXPECT_LE(graph.loops.size(), 1);  // The gradient of the table is scattered step by step.
  EXPECT_EQ(uses_of("log_softmax", graph.outside), 1);
}

TEST(MoveWork, StacksNothingForALongLoopThatStackedNothing) {
  const auto total_after = [](std::int64_t steps) {
    return function([steps](const Tensor& h, const Tensor& w) -> Tensor {
      const auto step = [&](const Nest& state, const Nest& /*none*/) {
        const Tensor next = tanh(matmul(state.at(0), w));
        return Recurred{
            Tensors{next, Tensor(state.at(1)) + matmul(next, next, {.transpose_a = true})}};
      };
      return recur(step, Tensors{h, zeros_like(w)}, {}, {.steps = steps}).state.at(1);
    });
  };
  const Tensors in = samples({{2, 16}, {16, 16}});
  const auto products_in_loop = [&](std::int64_t steps) {
    const LoopListing graph(total_after(steps).optimized_graph(in[0], in[1]));
    return uses_of("matmul", graph.loops.at(0));
  };
  EXPECT_EQ(products_in_loop(100), 1);
  EXPECT_EQ(products_in_loop(1'000'000), 2);
}

TEST(MoveWork, SumsAValueThatItAlsoStacks) {
  const LoopListing graph = compare_with_eager(
      [](const Tensors& in) -> Tensors {
        const auto step = [&](const Nest& state, const Nest& x) {
          const Tensor next = cumsum(state.at(0), 1) + Tensor(x);
          const Tensor flat = reshape(cumsum(x, 1), {3});
          const Tensor outer = matmul(next, x, {.transpose_a = true}) + in[2];
          return Recurred{Tensors{next, Tensor(state.at(1)) + outer * in[1] + flat * 2},
                          Tensors{flat, matmul(reshape(flat, {1, 3}), in[2])}};
        };
        const Recurred all = recur(step, Tensors{in[1], in[2]}, in[0]);
        return {all.state.at(1), all.outputs.at(0), all.outputs.at(1)};
      },
      samples({{5, 1, 3}, {1, 3}, {3, 3}}));
  EXPECT_EQ(uses_of("matmul", graph.outside), 1);
}

TEST(LoopProducts, TreatWeightsOnTheLeftAlike) {
  const LoopListing graph = compare_with_eager(
      with_gradients([](const Tensors& in) -> Tensors {
        const auto next = [&](const Tensor& h, const Tensor& x) {
          return tanh(matvec(in[2], h)) * matvec(in[3], x, {.transpose_a = true});
        };
        return {states_of(next, in[1], in[0])};
      }),
      samples({{5, 2, 4}, {2, 3}, {3, 3}, {4, 3}}));
  for (const std::string& loop : graph.loops) EXPECT_EQ(uses_of("matmul", loop), 1) << loop;
}

TEST(LoopResiduals, AreRecomputedIfThatIsOneCheapOp) {
  const LoopListing graph =
      compare_with_eager(with_gradients([](const Tensors& in) -> Tensors {
                           const auto next = [](const Tensor& h, const Tensor& x) {
                             const Tensor gate = sigmoid(h + x);
                             return gate * h + (1 - gate) * x;
                           };
                           return {states_of(next, in[1], in[0])};
                         }),
                         samples({{5, 3}, {3}}));
  EXPECT_EQ(uses_of("subtract", graph.loops.at(1)), 1);
  EXPECT_EQ(uses_of("sigmoid", graph.loops.at(1)), 0);
}

TEST(LoopSums, CostOnlyThePartsThatAreRead) {
  const LoopListing graph = compare_with_eager(
      with_gradients([](const Tensors& in) -> Tensors {
        const auto next = [&](const Tensor& h, const Tensor& x) {
          const Tensor z = gather(in[2], argmax(x, 0), {.axis = 1}) * reduce_sum(h) + x;
          return slice(z, {0}, {2}) * tanh(slice(z, {2}, {2}));
        };
        return {states_of(next, in[1], in[0])};
      }),
      samples({{5, 4}, {2}, {4, 50}}));
  EXPECT_EQ(uses_of("update_slice", graph.loops.at(1)), 0);
  EXPECT_EQ(uses_of("scatter", graph.loops.at(1)), 1);
  EXPECT_EQ(graph.loops.at(1).find("[4, 50] = add("), std::string::npos);
  EXPECT_EQ(graph.loops.at(1).find("[4, 50] = broadcast_to("), std::string::npos);
}

}  // namespace
}  // namespace tideflow::testing
