#include "tideflow/autodiff/gradient_tape.h"

#include <cmath>

#include "support/expect.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

using Unary = std::function<Tensor(const Tensor&)>;

Unary derivative(const Unary& f) {
  return [f](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(f(x), x);
  };
}

Unary compiled(const Unary& f) {
  return function([f](const Tensor& x) { return f(x); });
}

Tensor real(double value) { return scalar(value, float64); }

TEST(GradientTape, GivesHigherDerivativesWhereverTheCompilingHappens) {
  const Unary f = [](const Tensor& x) { return x * exp(2 * x); };
  const double third = (12 + (8 * 0.5)) * std::exp(1.0);
  for (unsigned compile_at = 0; compile_at < 16; ++compile_at) {
    Unary g = f;
    for (unsigned order = 0; order < 4; ++order) {
      if ((compile_at >> order & 1U) != 0) g = compiled(g);
      if (order < 3) g = derivative(g);
    }
    EXPECT_TRUE(has_values(g(real(0.5)), {third}, 1e-12)) << compile_at;
  }
}

TEST(GradientTape, WatchesTrainableVariablesAndAddsUpTheirReads) {
  const Variable weight(3.0F);
  const Variable frozen(2.0F, {.trainable = false});
  const Variable unused(ones({2}));
  GradientTape tape({.persistent = true});
  const Tensor y = weight * weight * frozen;
  ASSERT_EQ(tape.watched_variables().size(), 1);
  const Tensors gradients = tape.gradient(y, Variables{weight, frozen, unused});
  EXPECT_TRUE(has_values(gradients[0], {12}));
  EXPECT_FALSE(gradients[1].defined());
  EXPECT_FALSE(gradients[2].defined());
  EXPECT_TRUE(
      has_values(tape.gradient(y, unused, {.unconnected_gradients = Unconnected::zero}), {0, 0}));
}

TEST(GradientTape, UsesTheValueThatWasRead) {
  const Variable v(3.0F);
  GradientTape tape;
  const Tensor y = square(v);
  v.assign(100);
  EXPECT_TRUE(has_values(tape.gradient(y, v), {6}));
}

TEST(GradientTape, TakesIntermediatesAsSourcesAndWeightedTargets) {
  const Tensor x = constant({1.0F, 2.0F});
  GradientTape tape;
  tape.watch(x);
  const Tensor y = x * 3;
  const Tensors gradients =
      tape.gradient(Tensors{y * y, y}, {x, y}, {.output_gradients = {constant({1.0F, 0.0F})}});
  EXPECT_TRUE(has_values(gradients[0], {21, 3}));
  EXPECT_TRUE(has_values(gradients[1], {7, 1}));
}

TEST(GradientTape, SeesNothingWhileStoppedOrBehindStopGradient) {
  const Variable v(2.0F);
  GradientTape tape;
  tape.stop_recording();
  const Tensor unseen = v * 100;
  tape.start_recording();
  EXPECT_TRUE(has_values(tape.gradient(unseen + v * stop_gradient(v), v), {2}));
}

TEST(GradientTape, MisuseIsExplained) {
  const Variable v(ones({2}));
  GradientTape tape;
  const Tensor y = v * 2;
  EXPECT_TRUE(throws<DTypeError>([&] { tape.watch(constant({1})); }, {"watch", "int32[1]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { tape.gradient(y > 0, v); }, {"target", "bool[2]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { tape.gradient(y, v, {.output_gradients = {ones({3})}}); },
                                 {"float32[3]", "float32[2]"}));
  tape.gradient(y, v);
  EXPECT_TRUE(throws<StateError>([&] { tape.gradient(y, v); }, {"persistent"}));
}

TEST(CompiledCall, IsDifferentiatedWithoutRepeatingItsEffects) {
  const Variable weight(2.0F);
  const Variable calls(0);
  const Tensor captured = constant({5.0F, 7.0F});
  const auto model = function([&](const Tensor& x) {
    assign_add(calls, 1);
    const Tensor noise = random::uniform({2});
    const Tensor y = x * weight * captured * noise;
    weight.assign(0);
    return std::tuple(y, noise, argmax(y));
  });

  const Tensor x = constant({1.0F, 3.0F});
  GradientTape tape;
  tape.watch(x);
  tape.watch(captured);
  const auto [y, noise, largest] = model(x);
  const Tensors gradients = tape.gradient(y, {x, captured, as_source(weight)});
  EXPECT_TRUE(is_close(gradients[0], 2 * captured * noise));
  EXPECT_TRUE(is_close(gradients[1], 2 * x * noise));
  EXPECT_TRUE(is_close(gradients[2], reduce_sum(x * captured * noise)));
  EXPECT_TRUE(has_values(calls, {1}));
}

TEST(CompiledCall, LeavesUnconnectedSourcesWithoutAGradient) {
  const auto pair =
      function([](const Tensor& a, const Tensor& b) { return std::pair(a * a, b * b); });
  const Variable a(2.0F);
  const Variable b(3.0F);
  GradientTape tape;
  const Tensors gradients = tape.gradient(pair(a, b).second, Variables{a, b});
  EXPECT_FALSE(gradients[0].defined());
  EXPECT_TRUE(has_values(gradients[1], {6}));
}

TEST(CompiledCall, IsDifferentiatedWithUnknownDimensions) {
  const TensorSpec vector{{kUnknown}, float32};
  const auto product = function([](const Tensor& a, const Tensor& b) { return reduce_mean(a * b); },
                                {.input_signature = {{vector, vector}}});
  const Variable a(constant({2.0F}));
  const Variable b(constant({1.0F, 5.0F}));
  GradientTape tape;
  const Tensors gradients = tape.gradient(product(a, b), Variables{a, b});
  EXPECT_TRUE(has_values(gradients[0], {3}));
  EXPECT_TRUE(has_values(gradients[1], {1, 1}));
}

/// exp, with a rule that is wrong on purpose and that uses a value from the forward pass.
Tensor doubled_slope(const Tensor& x) {
  return custom_gradient({x}, [](const Tensors& in) -> CustomGradient {
    const Tensor y = exp(in[0]);
    return {{y}, [y](const Tensors& up, const Variables&) -> Tensors { return {up[0] * y * 2}; }};
  })[0];
}

TEST(CustomGradient, ReplacesTheRuleEagerlyAndCompiled) {
  const double e = std::exp(1.0);
  for (const Unary& slope : {derivative(doubled_slope), derivative(compiled(doubled_slope)),
                             compiled(derivative(doubled_slope))}) {
    EXPECT_TRUE(has_values(slope(real(1)), {2 * e}));
    EXPECT_TRUE(has_values(derivative(slope)(real(1)), {2 * e}));
  }
  EXPECT_TRUE(has_values(compiled(doubled_slope)(real(1)), {e}));
}

Tensor tripling_exp(const Tensor& x) {
  return custom_gradient({x}, [](const Tensors& in) -> CustomGradient {
    return {{exp(in[0])}, [x = in[0]](const Tensors& up, const Variables&) -> Tensors {
              return {up[0] * tripling_exp(x) * 3};
            }};
  })[0];
}

TEST(CustomGradient, ARuleMayCallItsOwnFunction) {
  const Unary third = derivative(derivative(derivative(tripling_exp)));
  EXPECT_TRUE(has_values(derivative(third)(real(0)), {81}));
  EXPECT_TRUE(has_values(compiled(third)(real(0)), {27}));
  EXPECT_TRUE(throws<StateError>([&] { compiled(derivative(third))(real(0)); }, {"nest", "3"}));
}

TEST(CustomGradient, CoversTheVariablesThatTheBodyReads) {
  const Variable weight(2.0F);
  const Unary layer = [&](const Tensor& x) {
    return custom_gradient({x}, [&](const Tensors& in) -> CustomGradient {
      return {{in[0] * weight}, [](const Tensors& up, const Variables& variables) -> Tensors {
                return {Tensor(), up[0] * variables.at(0) * 21};
              }};
    })[0];
  };
  for (const Unary& f : {layer, compiled(layer)}) {
    const Variable x(1.0F);
    GradientTape tape;
    const Tensors gradients = tape.gradient(f(x), Variables{x, weight});
    EXPECT_FALSE(gradients[0].defined());
    EXPECT_TRUE(has_values(gradients[1], {42}));
  }
}

TEST(CustomGradient, ARuleThatDoesNotFitIsRefused) {
  const auto with_rule = [](const Tensors& gradients) {
    derivative([&](const Tensor& x) {
      return custom_gradient({x}, [&](const Tensors& in) -> CustomGradient {
        return {in, [&](const Tensors&, const Variables&) { return gradients; }};
      })[0];
    })(ones({2}));
  };
  EXPECT_TRUE(throws<ValueError>([&] { with_rule({}); }, {"0 gradients for 1 inputs"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { with_rule({ones({3})}); }, {"custom_gradient", "[2]", "[3]"}));
}

}  // namespace
}  // namespace tideflow::testing
