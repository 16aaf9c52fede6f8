#include "tideflow/control/recompute.h"

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/control/branches.h"
#include "tideflow/control/loops.h"
#include "tideflow/control/tensor_array.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Stage = std::function<Tensor(const Tensor&)>;
/// Either `recompute_grad` or nothing.
using Wrapper = std::function<Stage(const Stage&)>;
using WrappedModel = std::function<Tensor(const Wrapper&, const Tensor& x, const Variable& w)>;

Stage kept(const Stage& stage) { return stage; }
Stage recomputed(const Stage& stage) { return recompute_grad(stage); }

Tensor some_values(const Dims& shape, DType dtype = float64) {
  return random::stateless_normal(shape, constant({1, 2}), {.stddev = 0.3, .dtype = dtype});
}

enum class Calling : std::uint8_t { eagerly, compiled, with_unknown_sizes, under_eager_tape };

/// The result, two orders of gradient, the variable afterwards, and the next random number.
Tensors derivatives_of(const WrappedModel& model, const Wrapper& wrap, Calling calling) {
  random::set_seed(3);
  const Variable w(some_values({3, 3}));
  const Stage forward = [&](const Tensor& x) { return model(wrap, x, w); };
  const Stage run = calling == Calling::under_eager_tape ? Stage(function(forward)) : forward;
  const auto step = [&](const Tensor& x) -> Tensors {
    GradientTape outer;
    GradientTape inner;
    outer.watch(x);
    inner.watch(x);
    const Tensor y = run(x);
    const Tensors first = inner.gradient(sin(y), {x, as_source(w)});
    const Tensors second = outer.gradient({square(first[0]), square(first[1])}, {x, as_source(w)});
    return {y, first[0], first[1], second[0], second[1], w, random::uniform({})};
  };
  FunctionOptions options;
  if (calling == Calling::with_unknown_sizes) options.input_signature = {{{kUnknown, 3}, float64}};
  const bool is_compiled = calling == Calling::compiled || calling == Calling::with_unknown_sizes;
  return is_compiled ? function(step, options)(some_values({4, 3})) : step(some_values({4, 3}));
}

void expect_as_without_it(const WrappedModel& model) {
  const Tensors expected = derivatives_of(model, kept, Calling::eagerly);
  for (const Calling calling : {Calling::eagerly, Calling::compiled, Calling::with_unknown_sizes,
                                Calling::under_eager_tape}) {
    const Tensors actual = derivatives_of(model, recomputed, calling);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(is_close(actual[i], expected[i], 1e-12))
          << "result " << i << ", way " << static_cast<int>(calling);
    }
  }
}

Tensor repeated(const Dim& steps, const Stage& stage, const Tensor& x) {
  const auto step = [&](const Nest& state, const Nest&) -> Recurred { return {stage(state)}; };
  return recur(step, x, {}, {.steps = steps}).state;
}

TEST(RecomputeGrad, ReachesArgumentsVariablesAndCapturedTensors) {
  expect_as_without_it([](const Wrapper& wrap, const Tensor& x, const Variable& w) {
    const Tensor captured = cos(x);
    return wrap([&](const Tensor& h) { return tanh(matmul(h, w)) * captured; })(x * 2);
  });
}

TEST(RecomputeGrad, SeesTheSameDrawsAndValuesAndRepeatsNoAssignment) {
  expect_as_without_it([](const Wrapper& wrap, const Tensor& x, const Variable& w) {
    const Tensor y = wrap([&](const Tensor& h) {
      const Tensor before = dropout(tanh(matmul(h, w)), 0.4);
      assign_add(w, ones_like(w) * 0.1);
      return tanh(matmul(before, w));
    })(x);
    w.assign(w * 2);
    return y;
  });
}

TEST(RecomputeGrad, DoesSoInLoopsAndBranchesToo) {
  expect_as_without_it([](const Wrapper& wrap, const Tensor& x, const Variable& w) {
    const Stage noisy = [&](const Tensor& h) {
      w.assign(w * 0.9);
      return tanh(matmul(dropout(h, 0.3) + x, w));
    };
    const auto goes_on = [&](const Tensor& i, const Tensor& h) {
      return (i < 3) & (reduce_max(h) < 5);
    };
    const auto body = [&](const Tensor& i, const Tensor& h) {
      const auto many = [&] { return repeated(i + 1, noisy, h); };
      return std::tuple(i + 1, cond(i != 1, many, [&] { return dropout(h, 0.5); }));
    };
    return wrap([&](const Tensor& h) {
      return std::get<1>(while_loop(goes_on, body, std::tuple(0, h)));
    })(x);
  });
}

TEST(RecomputeGrad, NestsAndRunsInsideALoop) {
  expect_as_without_it([](const Wrapper& wrap, const Tensor& x, const Variable& w) {
    const Stage cell = wrap([&](const Tensor& h) { return tanh(matmul(dropout(h, 0.3) + x, w)); });
    return repeated(2, wrap([&](const Tensor& h) { return repeated(dim(x, 0), cell, h); }), x);
  });
}

TEST(RecomputeGrad, TakesAndReturnsOtherTypes) {
  const auto both = recompute_grad([](const Tensors& xs, int power) {
    return std::pair(pow(xs[0], power) * xs[1], argmax(xs[0]));
  });
  const Tensors xs = {constant({1.0, 2.0}), constant({3.0, 4.0})};
  GradientTape tape;
  tape.watch(xs[0]);
  const auto [product, largest] = both(xs, 3);
  EXPECT_TRUE(has_values(largest, {1}));
  EXPECT_TRUE(has_values(tape.gradient(product, xs[0]), {9, 48}));
}

TEST(RecomputeGrad, ReturnsAnArray) {
  const auto squares = recompute_grad(
      [](const Tensor& x) { return TensorArray(float64, {.size = 2}).write(1, x * x); });
  const Variable x(scalar(3, float64));
  GradientTape tape;
  const Tensor y = squares(x).stack();
  EXPECT_TRUE(has_values(y, {0, 9}));
  EXPECT_TRUE(has_values(tape.gradient(y, x), {6}));
}

TEST(RecomputeGrad, KeepsTheGradientOfAGatherSparse) {
  const Variable table(some_values({50, 2}));
  GradientTape tape;
  const Tensor y = recomputed([&](const Tensor& ids) { return gather(table, ids); })(constant({7}));
  EXPECT_TRUE(tape.gradient(y, table).sparse_rows().has_value());
}

TEST(RecomputeGrad, SaysWhyTheBodyHasNoData) {
  GradientTape tape;
  const Stage asks = recomputed([](const Tensor& x) { return x * exp(x).item<double>(); });
  EXPECT_TRUE(throws<StateError>([&] { asks(scalar(1, float64)); }, {"exp", "no data"}));
}

std::size_t arena_for(const WrappedModel& model, const Wrapper& wrap) {
  const Variable w(some_values({16, 16}, float32));
  const auto step = function([&](const Tensor& x) {
    GradientTape tape;
    return tape.gradient(model(wrap, x, w), w);
  });
  return step.profile(some_values({64, 16}, float32), 1).arena_bytes;
}

TEST(RecomputeGrad, ShrinksTheArenaOfADeepNetwork) {
  const WrappedModel model = [](const Wrapper& wrap, Tensor x, const Variable& w) {
    const Stage block = wrap([&](Tensor h) {
      for (int layer = 0; layer < 8; ++layer) h = tanh(matmul(h, w));
      return h;
    });
    for (int i = 0; i < 8; ++i) x = block(x);
    return x;
  };
  EXPECT_LT(arena_for(model, recomputed) * 2, arena_for(model, kept));
}

TEST(RecomputeGrad, ShrinksTheArenaOfASequenceInSegments) {
  const WrappedModel model = [](const Wrapper& wrap, const Tensor& x, const Variable& w) {
    const Stage cell = [&](const Tensor& h) { return tanh(matmul(h, w)); };
    return repeated(16, wrap([&](const Tensor& h) { return repeated(16, cell, h); }), x);
  };
  EXPECT_LT(arena_for(model, recomputed) * 4, arena_for(model, kept));
}

TEST(RecomputeGrad, ShrinksTheArenaOfALoopWithADeepBody) {
  const WrappedModel model = [](const Wrapper& wrap, const Tensor& x, const Variable& w) {
    const Stage deep = [&](Tensor h) {
      for (int layer = 0; layer < 8; ++layer) h = tanh(matmul(h, w));
      return h;
    };
    return repeated(64, wrap(deep), x);
  };
  EXPECT_LT(arena_for(model, recomputed) * 4, arena_for(model, kept));
}

}  // namespace
}  // namespace tideflow::testing
