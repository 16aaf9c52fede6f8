// Each program runs eagerly, and compiled for one to four threads. The results must agree, and the
// printed graph must show that the batch was split, or that it was not.

#include <atomic>
#include <stdexcept>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/control/branches.h"
#include "tideflow/control/loops.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/pooling.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

// Just enough work for four threads, in a batch that none of them divides.
constexpr std::int64_t kLength = 12;
constexpr std::int64_t kRows = 23;
constexpr std::int64_t kWidth = 80;

using Program = std::function<Tensors(const Tensors&)>;

Tensor key_for(std::int64_t seed) { return stack({scalar(seed, int64), scalar(0, int64)}); }

Tensor noise(const Dims& shape, std::int64_t seed = 0) {
  return random::stateless_uniform(shape, key_for(seed), {.minval = -0.2, .maxval = 0.2});
}

Tensor classes(const Dims& shape, int count) {
  return random::stateless_uniform(shape, key_for(count), {.maxval = count, .dtype = int32});
}

/// A sequence and a square matrix.
Tensors usual_inputs() { return {noise({kLength, kRows, kWidth}), noise({kWidth, kWidth}, 1)}; }

/// Every state of `h = step(h, row of x)`.
Tensor states_of(const Tensor& x, const std::function<Tensor(const Tensor&, const Tensor&)>& step) {
  return scan([&](const Nest& h, const Nest& row) -> Nest { return step(h, row); }, x,
              {.initializer = zeros({dim(x, 1), kWidth})});
}

Tensor plain_states(const Tensor& x, const Tensor& w) {
  return states_of(x, [&](const Tensor& h, const Tensor& row) { return tanh(matmul(h, w) + row); });
}

/// Returns what `forward` does, and the gradients of a loss on that.
Program trained(const std::function<Tensor(const Tensors&)>& forward) {
  return [=](const Tensors& inputs) {
    GradientTape tape;
    for (const Tensor& input : inputs) tape.watch(input);
    const Tensor output = forward(inputs);
    const Tensor loss = reduce_sum(square(output));
    Tensors results = tape.gradient(loss, inputs);
    results.insert(results.end(), {output, loss});
    return results;
  };
}

int occurrences(std::string_view word, const std::string& text) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++count;
  return count;
}

class SplitRows : public ::testing::Test {
 protected:
  void TearDown() override { set_num_threads(saved_threads_); }

  /// Checks the results on this many threads, and returns the optimised graph.
  static std::string checked(const Program& program, const Tensors& inputs, int threads) {
    set_num_threads(threads);
    const auto compiled = function(program);
    const Tensors expected = program(inputs);
    const Tensors actual = compiled(inputs);
    const Tensors again = compiled(inputs);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(is_close(actual[i], expected[i], 1e-4)) << "result " << i << " on " << threads;
      EXPECT_TRUE(is_close(again[i], actual[i], 0)) << "result " << i << " on " << threads;
    }
    return compiled.optimized_graph(inputs);
  }

  /// No loop may be left outside the shards, whose nodes are indented further.
  static void expect_split(const Program& program, const Tensors& inputs) {
    const std::string graph = checked(program, inputs, 3);
    EXPECT_TRUE(has_words(graph, {"shard2="}));
    EXPECT_THAT(graph, ::testing::Not(::testing::ContainsRegex("\n  %[^\n]* = loop\\(")));
  }

  static void expect_whole(const Program& program, const Tensors& inputs) {
    EXPECT_EQ(occurrences("parallel(", checked(program, inputs, 3)), 0);
  }

 private:
  int saved_threads_ = num_threads();
};

class SplitRowsAmong : public SplitRows, public ::testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Threads, SplitRowsAmong, ::testing::Values(1, 2, 3, 4));

TEST_P(SplitRowsAmong, MakesOneNodeOfALoopItsLossAndItsGradient) {
  const Program program = trained([](const Tensors& in) { return plain_states(in[0], in[1]); });
  const std::string graph = checked(program, usual_inputs(), GetParam());
  EXPECT_EQ(occurrences("parallel(", graph), GetParam() > 1 ? 1 : 0);
  EXPECT_EQ(occurrences(" shard", graph), GetParam() > 1 ? GetParam() : 0);
}

TEST_F(SplitRows, TakesInTheLayersAroundALoop) {
  const Tensor words = classes({kRows, kLength}, 9);
  const auto model = [&](const Tensors& in) {
    const Tensor x = transpose(gather(in[0], words), {1, 0, 2});
    return sparse_cross_entropy(transpose(words), matmul(plain_states(x, in[1]), in[2]));
  };
  const Tensors inputs = {noise({9, kWidth}), noise({kWidth, kWidth}), noise({kWidth, 9})};
  EXPECT_EQ(occurrences("parallel(", checked(trained(model), inputs, 3)), 1);
}

TEST_F(SplitRows, AllowsDropoutMasksAndLookups) {
  const Tensor words = classes({kLength, kRows}, 9);
  const auto model = [&](const Tensors& in) {
    const auto step = [&](const Nest& state, const Nest& word) -> Recurred {
      const Tensor h = state.at(0);
      const Tensor key = state.at(1);
      const Tensor kept = stateless_dropout(h, 0.25, key);
      const Tensor next = tanh(matmul(kept, in[1]) + gather(in[0], word));
      return {Tensors{where(expand_dims(word.tensor() > 0, 1), next, h), key + 1}};
    };
    return recur(step, Tensors{zeros({kRows, kWidth}), key_for(3)}, words).state.at(0).tensor();
  };
  expect_split(trained(model), {noise({9, kWidth}), noise({kWidth, kWidth})});
}

TEST_F(SplitRows, AllowsAttentionOverAMemoryWithMergedAxes) {
  const auto model = [](const Tensors& in) {
    return states_of(in[0], [&](const Tensor& h, const Tensor& row) {
      const Tensor mixed = reshape(in[2] + expand_dims(h, 1), {kRows * 2, kWidth});
      const Tensor scores = reshape(reduce_max(mixed, 1), {kRows, 1, 2});
      return tanh(matmul(h, in[1]) + row + squeeze(matmul(softmax(scores), in[2]), {1}));
    });
  };
  Tensors inputs = usual_inputs();
  inputs.push_back(noise({kRows, 2, kWidth}, 2));
  expect_split(trained(model), inputs);
}

TEST_F(SplitRows, GoesThroughInnerLoopsAndBranches) {
  const auto model = [](const Tensors& in) {
    const auto cell = [&](const Nest& left, const Nest& item) -> Nest {
      const Tensor sum = left.tensor() + item.at(0).tensor();
      return cond(
          item.at(1).tensor() > 0, [&] { return tanh(matmul(sum, in[1])); }, [&] { return -sum; });
    };
    const auto row = [&](const Nest& above, const Nest& x) -> Nest {
      return scan(cell, Tensors{above.tensor() + x.tensor(), range(4)},
                  {.initializer = zeros({kRows, kWidth})});
    };
    return scan(row, reshape(in[0], {3, 4, kRows, kWidth}),
                {.initializer = zeros({4, kRows, kWidth})})
        .tensor();
  };
  expect_split(trained(model), usual_inputs());
}

TEST_F(SplitRows, AllowsArraysAtComputedIndices) {
  const auto model = [](const Tensors& in) {
    const auto step = [&](const Tensor& t, const TensorArray& array) {
      const Tensor h = tanh(matmul(array.read(t * 5 % kLength), in[1]));
      return std::tuple(t + 1, array.write(t * 7 % kLength, h));
    };
    const TensorArray start = TensorArray(float32, {.size = kLength}).unstack(in[0]);
    const auto is_running = [](const Tensor& t, const TensorArray&) { return t < kLength; };
    return std::get<1>(while_loop(is_running, step, std::tuple(0, start))).stack();
  };
  expect_split(trained(model), usual_inputs());
}

TEST_F(SplitRows, AllowsConvolutionsAndPooling) {
  const auto model = [](const Tensors& in) {
    return states_of(in[0], [&](const Tensor& h, const Tensor& row) {
      const Tensor image =
          conv2d(reshape(h + row, {kRows, 2, 5, 8}), in[1], {.padding = Padding::same});
      return reshape(avg_pool2d(image, {.window = {2}, .strides = {1}, .padding = Padding::same}),
                     {kRows, kWidth});
    });
  };
  expect_split(trained(model), {usual_inputs()[0], noise({2, 3, 8, 8})});
}

TEST_F(SplitRows, AddsUpSumsOverTheBatch) {
  const Program program = [](const Tensors& in) {
    const auto step = [&](const Nest& state, const Nest& row) -> Recurred {
      const Tensor h = tanh(matmul(state.at(0), in[1]) + row.tensor());
      const Tensor average = 0.9 * state.at(1).tensor() + reduce_mean(h, 0) + 1;
      return {Tensors{h, average}, Tensors{reduce_sum(h), argmax(h, 1)}};
    };
    const Recurred last = recur(step, Tensors{zeros({kRows, kWidth}), ones({kWidth})}, in[0]);
    return Nest::list({last.state, last.outputs}).flatten();
  };
  expect_split(program, usual_inputs());
}

TEST_F(SplitRows, KeepsASliceWholeIfAStepDividesByItsSum) {
  const Tensor weights = abs(noise({kLength, kRows, 1}, 2));
  const auto model = [&](const Tensors& in) {
    const auto step = [&](const Nest& h, const Nest& row) -> Nest {
      const Tensor weight = row.at(1);
      return tanh(matmul(h, in[1]) + row.at(0).tensor() * weight / reduce_sum(weight));
    };
    return foldl(step, Tensors{in[0], weights}, zeros({kRows, kWidth})).tensor();
  };
  expect_split(trained(model), usual_inputs());
}

TEST_F(SplitRows, DealsOutStepsThatDoNotNeedEachOther) {
  const auto model = [](const Tensors& in) {
    const auto centred = [&](const Nest& x) -> Nest {
      return matmul(x.tensor() - reduce_max(x.tensor()), in[1]);
    };
    return map_fn(centred, in[0]).tensor();
  };
  expect_split(trained(model), usual_inputs());
}

TEST_F(SplitRows, PassesPiecesAcrossAnEffect) {
  const Variable total(0.0F);
  const Tensor labels = classes({kLength, kRows}, kWidth);
  const auto model = [&](const Tensors& in) {
    const Tensor h = plain_states(in[0], in[1]);
    total.assign(reduce_sum(h));
    return sparse_cross_entropy(labels, h);
  };
  const std::string graph = checked(trained(model), usual_inputs(), 2);
  EXPECT_EQ(occurrences("parallel(", graph), 2);
  // Only the results with a batch axis are joined: the losses, and the gradient of the sequence.
  EXPECT_THAT(graph, ::testing::Not(::testing::ContainsRegex("(\n  %[^\n]* = concat.*){3}")));
}

TEST_F(SplitRows, KeepsBatchesOfDifferentSizesApart) {
  const Program program = [](const Tensors& in) -> Tensors {
    const auto halve = [](const Nest& state, const Nest&) -> Recurred {
      const Tensors next = {state.at(0).tensor() / 2, state.at(1).tensor() / 2};
      return {next, next};
    };
    const Tensors starts = {noise({kRows, kWidth}), noise({kRows - 8, kWidth})};
    const Nest both = recur(halve, starts, {}, {.steps = kLength}).outputs;
    return {plain_states(both.at(0), in[1]), plain_states(both.at(1), in[1])};
  };
  EXPECT_TRUE(has_words(checked(program, usual_inputs(), 4), {"shard3="}));
}

TEST_F(SplitRows, LeavesLoopsWhoseRowsMeet) {
  const auto with = [](const std::function<Tensor(const Tensor&)>& mix) -> Program {
    return [=](const Tensors& in) -> Tensors {
      return {states_of(in[0], [&](const Tensor& h, const Tensor& row) {
        return tanh(matmul(mix(h), in[1]) + row);
      })};
    };
  };
  expect_whole(with([](const Tensor& h) { return h - reduce_mean(h, 0); }), usual_inputs());
  expect_whole(with([](const Tensor& h) { return reverse(h, {0}); }), usual_inputs());
  expect_whole(with([](const Tensor& h) { return gather(h, classes({kRows}, 5)); }),
               usual_inputs());
}

TEST_F(SplitRows, LeavesLoopsThatAssignVariablesOrAreTiny) {
  const Variable steps(0.0F);
  const Program counting = [&](const Tensors& in) -> Tensors {
    return {states_of(in[0], [&](const Tensor& h, const Tensor& row) {
      assign_add(steps, 1);
      return tanh(matmul(h, in[1]) + row);
    })};
  };
  expect_whole(counting, usual_inputs());
  EXPECT_TRUE(has_values(steps, {3 * kLength}));
  expect_whole(trained([](const Tensors& in) { return plain_states(in[0], in[1]); }),
               {noise({3, 4, kWidth}), noise({kWidth, kWidth})});
}

TEST_F(SplitRows, LeavesLargeWeightsToTheThreadsOfTheirProducts) {
  set_num_threads(2);
  const auto f = function([](const Tensor& h, const Tensor& w) {
    const auto step = [&](const Nest& x, const Nest&) -> Recurred { return {tanh(matmul(x, w))}; };
    return recur(step, h, {}, {.steps = 100}).state.tensor();
  });
  const auto is_split = [&](std::int64_t width) {
    return occurrences("parallel(", f.optimized_graph(ones({16, width}), ones({width, width}))) > 0;
  };
  EXPECT_TRUE(is_split(256));
  EXPECT_FALSE(is_split(1024));
}

TEST_F(SplitRows, ReportsABadIndexInAnyShardAfterEarlierAssignments) {
  set_num_threads(3);
  const Variable before(0.0F);
  const Variable after(0.0F);
  const auto f = function([&](const Tensor& x, const Tensor& w, const Tensor& indices) {
    const Tensor first = plain_states(x, w);
    assign_add(before, 1);
    const NameScope scope("lookup");
    const Tensor second = states_of(first, [&](const Tensor& h, const Tensor& row) {
      return row + gather(h, indices, {.axis = 1, .batch_dims = 1});
    });
    assign_add(after, 1);
    return second;
  });
  const Tensors in = usual_inputs();
  for (const int row : {0, 22}) {
    const Tensor indices = expand_dims(where(range(kRows) == row, 99, 0), 1);
    EXPECT_TRUE(has_words(f.optimized_graph(in[0], in[1], indices), {"shard2="}));
    EXPECT_TRUE(throws<IndexError>([&] { f(in[0], in[1], indices); }, {"lookup", "99", "80"}));
  }
  EXPECT_TRUE(has_values(before, {2}));
  EXPECT_TRUE(has_values(after, {0}));
}

TEST_F(SplitRows, StopsEveryShardWhenOneIsInterrupted) {
  set_num_threads(3);
  const auto endless = function([](const Tensor& h, const Tensor& w) {
    const auto step = [&](const Nest& x, const Nest&) -> Recurred { return {tanh(matmul(x, w))}; };
    return recur(step, h, {}, {.steps = std::int64_t{1} << 40}).state.tensor();
  });
  const Tensor h = noise({kRows, kWidth});
  const Tensor w = noise({kWidth, kWidth});
  ASSERT_TRUE(has_words(endless.optimized_graph(h, w), {"shard2="}));

  static std::atomic<bool> is_pending;
  is_pending = true;
  const InterruptCheck previous = set_interrupt_check([] {
    if (is_pending.exchange(false)) throw std::runtime_error("stop");
  });
  EXPECT_THROW(endless(h, w), std::runtime_error);
  set_interrupt_check(previous);
}

}  // namespace
}  // namespace tideflow::testing
