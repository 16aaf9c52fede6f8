#include "tideflow/nn/optimizer.h"

#include <algorithm>
#include <cmath>

#include "support/expect.h"
#include "tideflow/nn/adaptive_optimizers.h"
#include "tideflow/nn/constraints.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/moving_average.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/function.h"
#include "tideflow/train/sequential.h"

namespace tideflow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using MakeOptimizer = std::function<Ref<Optimizer>()>;
/// From a weight and its gradient to the next weight.
using Rule = std::function<double(double w, double g)>;

/// Exact in float32, which is how the rate is kept.
constexpr double kRate = 0.125;

Rule sgd_rule(double momentum, bool nesterov) {
  return [=, m = 0.0](double w, double g) mutable {
    m = momentum * m - kRate * g;
    return w + (nesterov ? momentum * m - kRate * g : m);
  };
}

Rule adam_rule(double beta_2, bool amsgrad, double decay) {
  return [=, m = 0.0, v = 0.0, largest = 0.0, t = 0](double w, double g) mutable {
    ++t;
    m = 0.9 * m + 0.1 * g;
    v = beta_2 * v + (1 - beta_2) * g * g;
    largest = std::max(largest, v);
    const double rate = kRate * std::sqrt(1 - std::pow(beta_2, t)) / (1 - std::pow(0.9, t));
    return w * (1 - decay * kRate) - rate * m / (std::sqrt(amsgrad ? largest : v) + 1e-7);
  };
}

/// One optimizer trains a float32 and a float64 variable at once, eagerly and compiled.
void expect_follows(const MakeOptimizer& make, const Rule& fresh_rule) {
  for (const bool compiled : {false, true}) {
    const Ref<Optimizer> optimizer = make();
    Rule rule = fresh_rule;
    const Variables variables{Variable(constant({1.0F})), Variable(constant({1.0}))};
    const auto step = [&](const Tensor& g) { optimizer->apply_gradients({g, g}, variables); };
    const auto compiled_step = function(step);
    double w = 1;
    for (const double g : {2.0, -0.5, 1e-6, 0.0, 3.0}) {
      compiled ? compiled_step(constant({g})) : step(constant({g}));
      w = rule(w, g);
      EXPECT_TRUE(has_values(variables[0], {w}, 1e-5));
      EXPECT_TRUE(has_values(variables[1], {w}, 1e-12));
    }
    EXPECT_TRUE(has_values(optimizer->iterations(), {5}));
  }
}

TEST(SGD, FollowsItsFormulas) {
  expect_follows([] { return SGD({kRate}); }, sgd_rule(0, false));
  expect_follows([] { return SGD({kRate, 0.9}); }, sgd_rule(0.9, false));
  expect_follows([] { return SGD({kRate, 0.9, true}); }, sgd_rule(0.9, true));
}

TEST(Adam, FollowsItsFormulas) {
  expect_follows([] { return Adam({kRate}); }, adam_rule(0.999, false, 0));
  expect_follows([] { return Adam({.learning_rate = kRate, .beta_2 = 0.5, .amsgrad = true}); },
                 adam_rule(0.5, true, 0));
  expect_follows([] { return Adam({.learning_rate = kRate, .weight_decay = 0.1}); },
                 adam_rule(0.999, false, 0.1));
}

TEST(RMSprop, FollowsItsFormulas) {
  const Rule rule = [v = 0.0, mean = 0.0, m = 0.0](double w, double g) mutable {
    v = 0.9 * v + 0.1 * g * g;
    mean = 0.9 * mean + 0.1 * g;
    m = 0.5 * m + kRate * g / std::sqrt(v - mean * mean + 1e-7);
    return w - m;
  };
  expect_follows(
      [] { return RMSprop({.learning_rate = kRate, .momentum = 0.5, .centered = true}); }, rule);
}

TEST(Adagrad, FollowsItsFormula) {
  expect_follows([] { return Adagrad({kRate}); },
                 [sum = 0.1](double w, double g) mutable {
                   sum += g * g;
                   return w - kRate * g / std::sqrt(sum + 1e-7);
                 });
}

TEST(Nadam, AdvancesItsMomentumOnceForVariablesOfTwoDtypes) {
  const Rule rule = [m = 0.0, v = 0.0, product = 1.0, t = 0](double w, double g) mutable {
    const auto momentum = [](int step) { return 0.9 * (1 - 0.5 * std::pow(0.96, step)); };
    product *= momentum(++t);
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    const double direction = momentum(t + 1) * m / (1 - product * momentum(t + 1)) +
                             (1 - momentum(t)) * g / (1 - product);
    return w - kRate * direction / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-7);
  };
  expect_follows([] { return Nadam({kRate}); }, rule);
}

/// One of each class, and the options that add to a rule.
std::vector<MakeOptimizer> every_rule() {
  std::vector<MakeOptimizer> makers{
      [] { return SGD({.momentum = 0.9, .nesterov = true}); },
      [] { return SGD({.learning_rate = CosineDecay({0.5, 10})}); },
      [] { return Adam({.amsgrad = true}); },
      [] { return RMSprop({.momentum = 0.5, .centered = true}); },
  };
  for (const char* name :
       {"sgd", "adam", "adamw", "rmsprop", "adagrad", "adadelta", "adamax", "nadam"}) {
    makers.emplace_back(
        [name] { return make_optimizer(name, Nest::dict({{"learning_rate", to_option(0.5)}})); });
  }
  return makers;
}

TEST(Optimizer, EachRuleIsOnePassThatRidesOnTheGradient) {
  for (const MakeOptimizer& make : every_rule()) {
    const Variable weight(ones({8, 4}));
    const Ref<Optimizer> optimizer = make();
    const auto step = function([&](const Tensor& x) {
      GradientTape tape;
      optimizer->minimize(reduce_sum(matmul(x, weight)), {weight}, tape);
    });
    std::vector<std::string> passes;
    for (const Profile::Step& run : step.profile(ones({3, 8}), 1).steps) {
      if (run.op != "read_variable" && run.outputs.find("[8, 4]") != std::string::npos) {
        passes.push_back(run.op);
      }
    }
    EXPECT_THAT(passes, ElementsAre(::testing::StartsWith("matmul+"))) << optimizer->name();
  }
}

TEST(Optimizer, ConstrainsAWeightAfterItsUpdate) {
  const Variable w(constant({1.0F, 1.0F}));
  set_constraint(w, "non_neg");
  SGD({.learning_rate = 1}).apply_gradients({constant({3.0F, -3.0F})}, {w});
  EXPECT_TRUE(has_values(w, {0, 4}));
}

TEST(Optimizer, FollowsAScheduleOfTheUsersOwn) {
  struct Rising : LearningRateSchedule {
    Tensor operator()(const Tensor& step) const override { return cast(step, float32) + 1; }
  };
  const Variable w(zeros({}));
  SGD optimizer({.learning_rate = Rising()});
  const auto step = function([&] { optimizer.apply_gradients({1}, {w}); });
  for (int i = 0; i < 3; ++i) step();
  EXPECT_TRUE(has_values(w, {-6}));
  EXPECT_TRUE(has_values(optimizer.current_learning_rate(), {4}));
  EXPECT_TRUE(throws<StateError>([&] { optimizer.set_learning_rate(0.5); }, {"schedule"}));
  EXPECT_TRUE(has_values(SGD({[] { return Tensor(0.5); }}).current_learning_rate(), {0.5}));
}

TEST(Optimizer, IsMadeAgainFromItsConfig) {
  const AdamW original({.learning_rate = PolynomialDecay({0.5, 10}), .weight_decay = 0.25});
  const Ref<Optimizer> copy = make_optimizer(original.class_name(), original.config());
  EXPECT_EQ(dynamic_cast<AdamW&>(*copy).options().weight_decay, 0.25);
  EXPECT_TRUE(has_values(copy->current_learning_rate(), {0.5}));
}

TEST(Schedules, ChangeExactlyAtTheirBoundaries) {
  const Tensor steps = constant<std::int64_t>({48, 49, 147, 343});
  EXPECT_TRUE(has_values(ExponentialDecay({1, 49, 0.5, true})(steps), {1, 0.5, 0.125, 1.0 / 128}));
  EXPECT_TRUE(has_values(PiecewiseConstantDecay({{48, 147}, {3, 2, 1}})(steps), {3, 2, 2, 1}));
  EXPECT_TRUE(has_values(CosineDecayRestarts({1, 49})(steps[Slice{1, 4}]), {1, 1, 1}));
  // float32 cannot tell these two steps apart.
  const Tensor late = constant<std::int64_t>({100'000'000, 100'000'001});
  EXPECT_TRUE(has_values(PiecewiseConstantDecay({{1e8}, {2, 1}})(late), {2, 1}));
}

TEST(ExponentialMovingAverage, DecaysLessWhileTheCountIsLow) {
  const Variable w(zeros({}, float64));
  const Variable count(0);
  ExponentialMovingAverage ema({.decay = 0.99, .num_updates = count});
  EXPECT_FALSE(ema.average(w).defined());
  const auto step = function([&] { ema.apply({w}); });
  step();
  w.assign(1);
  step();
  EXPECT_TRUE(has_values(ema.average(w), {0.9}));
  count.assign(10'000);
  step();
  EXPECT_TRUE(has_values(ema.average(w), {0.901}));
}

TEST(Optimizer, ClipsInThreeWays) {
  for (const DType second : {float32, float64}) {
    const auto expect_steps = [&](const SGDOptions& options, const std::vector<double>& a,
                                  const std::vector<double>& b) {
      const Variables variables{Variable(zeros({2})), Variable(zeros({1}, second))};
      SGD(options).apply_gradients({constant({-3.0F, -4.0F}), constant({12.0F})}, variables);
      EXPECT_TRUE(has_values(variables[0], a));
      EXPECT_TRUE(has_values(variables[1], b));
    };
    expect_steps({.learning_rate = 1, .clipnorm = 10}, {3, 4}, {-10});
    expect_steps({.learning_rate = 1, .clipvalue = 3.5}, {3, 3.5}, {-3.5});
    expect_steps({.learning_rate = 1, .global_clipnorm = 1.3}, {0.3, 0.4}, {-1.2});
  }
}

TEST(Adam, MovesARowThatWasGatheredTwiceByItsRate) {
  const Variable table(zeros({3, 1}));
  GradientTape tape;
  const Tensor gradient = tape.gradient(reduce_sum(gather(table, constant({1, 1}))), table);
  EXPECT_TRUE(has_values(global_norm({gradient}), {2}));
  Adam({.learning_rate = 0.1}).apply_gradients({gradient}, {table});
  EXPECT_TRUE(has_values(table, {0, -0.1, 0}, 1e-5));
}

TEST(Optimizer, SparseGradientsEqualDenseOnes) {
  std::vector<MakeOptimizer> makers{
      [] { return SGD({.weight_decay = 0.5, .clipvalue = 1.5}); },
      [] { return SGD({.clipnorm = 1}); },
      [] { return SGD({.global_clipnorm = 1}); },
      [] { return Adagrad({.use_ema = true, .gradient_accumulation_steps = 2}); },
  };
  for (const MakeOptimizer& make : every_rule()) makers.push_back(make);
  for (const MakeOptimizer& make : makers) {
    for (const bool compiled : {false, true}) {
      const Variable sparse(ones({3, 2}));
      const Variable dense(ones({3, 2}));
      const Ref<Optimizer> sparse_optimizer = make();
      const Ref<Optimizer> dense_optimizer = make();
      const auto step = [&](const Tensor& rows) {
        GradientTape tape;
        const Tensor gradient = tape.gradient(reduce_sum(gather(sparse, rows)), sparse);
        EXPECT_TRUE(gradient.sparse_rows().has_value());
        sparse_optimizer->apply_gradients({gradient}, {sparse});
      };
      for (const Tensor& rows : {constant({0, 0, 2}), constant({1})}) {
        compiled ? function(step)(rows) : step(rows);
      }
      dense_optimizer->apply_gradients({constant<float>({2, 2, 0, 0, 1, 1}, {3, 2})}, {dense});
      dense_optimizer->apply_gradients({constant<float>({0, 0, 1, 1, 0, 0}, {3, 2})}, {dense});
      EXPECT_TRUE(is_close(sparse, dense));
    }
  }
}

TEST(Optimizer, ACompiledStepFollowsTheLearningRate) {
  const Variable w(zeros({}));
  SGD optimizer({.learning_rate = 1});
  const auto step = function([&] { optimizer.apply_gradients({1}, {w}); });
  step();
  optimizer.learning_rate().assign(0.25);
  step();
  EXPECT_TRUE(has_values(w, {-1.25}));
}

TEST(Optimizer, ReportsAMissingGradientOnceByName) {
  const CapturedWarnings warnings;
  const Variables variables{Variable(ones({})), Variable(ones({}), {.name = "idle"})};
  SGD optimizer({.learning_rate = 0.25, .weight_decay = 0});
  for (int step = 0; step < 2; ++step) optimizer.apply_gradients({1, {}}, variables);
  EXPECT_THAT(warnings.messages(), ElementsAre(HasSubstr("\"idle\"")));
  EXPECT_TRUE(has_values(variables[0], {0.5}));
  EXPECT_TRUE(has_values(variables[1], {1}));
}

TEST(Optimizer, ARejectedStepChangesNothing) {
  const Variables variables{Variable(ones({2})), Variable(ones({2}), {.name = "second"})};
  Adam optimizer;
  const auto applying = [&](const Tensors& gradients) {
    return [&, gradients] { optimizer.apply_gradients(gradients, variables); };
  };
  EXPECT_TRUE(throws<ShapeError>(applying({ones({2}), ones({1})}), {"second", "[1]", "[2]"}));
  EXPECT_TRUE(throws<DTypeError>(applying({ones({2}), ones({2}, int32)}), {"second", "int32"}));
  EXPECT_TRUE(throws<ValueError>(applying({ones({2})}), {"1 gradients for 2 variables"}));
  EXPECT_TRUE(throws<ValueError>(applying(Tensors(2)), {"no variable has a gradient"}));
  EXPECT_TRUE(has_values(variables[0], {1, 1}));
  EXPECT_TRUE(has_values(optimizer.iterations(), {0}));
}

TEST(Optimizer, RejectsBadOptions) {
  EXPECT_TRUE(throws<ValueError>([] { SGD({.learning_rate = -1}); }, {"learning_rate"}));
  EXPECT_TRUE(throws<ValueError>([] { SGD({.momentum = 2}); }, {"momentum"}));
  EXPECT_TRUE(throws<ValueError>([] { Adam({.beta_2 = 1}); }, {"beta_2"}));
  EXPECT_TRUE(throws<ValueError>([] { Adam({.clipnorm = 1, .clipvalue = 1}); }, {"only one"}));
}

TEST(Training, LearnsExclusiveOr) {
  const RandomScope seeded(RandomStream(3));
  Sequential model{Dense({.units = 8, .activation = "tanh"}), Dense({.units = 1})};
  Adam optimizer({.learning_rate = 0.05});
  const Tensor x = constant<float>({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2});
  const Tensor y = constant<float>({0, 1, 1, 0}, {4, 1});
  const auto step = function([&] {
    GradientTape tape;
    const Tensor loss = reduce_mean(square(model(x) - y));
    optimizer.minimize(loss, model.trainable_variables(), tape);
  });
  for (int i = 0; i < 300; ++i) step();
  EXPECT_TRUE(is_close(model(x), y, 0.01));
}

TEST(Training, RebuildingAModelGivesTheSameKeysAndFreesTheOldOne) {
  const CapturedWarnings warnings;
  for (int round = 0; round < 100; ++round) {
    std::vector<std::weak_ptr<Variable::State>> states;
    {
      Module root;
      auto& model = root.add("model", Sequential{Dense({.units = 1, .use_bias = false})});
      auto& optimizer = root.add("optimizer", SGD({.momentum = 0.5}));
      const auto step = function([&](const Tensor& x) {
        GradientTape tape;
        const Tensor loss = reduce_sum(model(x));
        optimizer.minimize(loss, model.trainable_variables(), tape);
      });
      step(ones({1, 2}));
      std::vector<std::string> keys;
      for (const auto& [key, variable] : root.named_variables()) {
        keys.push_back(key);
        states.push_back(variable.state());
      }
      ASSERT_THAT(keys, ElementsAre("model/layers/0/kernel", "optimizer/iterations",
                                    "optimizer/learning_rate",
                                    "optimizer/slots/momentum/model/layers/0/kernel"));
      ASSERT_EQ(model.variables()[0].name(), "model/dense/kernel");
    }
    for (const auto& state : states) ASSERT_TRUE(state.expired());
  }
  EXPECT_TRUE(warnings.messages().empty());
}

TEST(Optimizer, WeightsThatDoNotFitChangeNothing) {
  SGD optimizer({.momentum = 0.5});
  const Variable weight(ones({2}));
  optimizer.build({weight});
  Tensors values;
  for (const Variable& variable : optimizer.variables()) values.push_back(variable.value() + 1);
  optimizer.set_weights(values);
  EXPECT_TRUE(has_values(optimizer.iterations(), {1}));

  for (Tensor& value : values) value = value + 1;
  values.back() = ones({3});
  EXPECT_TRUE(throws<ShapeError>([&] { optimizer.set_weights(values); }, {"float32[3]"}));
  EXPECT_TRUE(has_values(optimizer.iterations(), {1}));
}

}  // namespace
}  // namespace tideflow::testing
