#include "tideflow/train/model.h"

#include <optional>
#include <utility>

#include "support/expect.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using testing::has_values;
using testing::throws;

/// `w * x`, from `w = 1`.
struct ScalingModel : Model {
  Nest call(const Nest& x, const CallArguments& /*arguments*/) override {
    ++calls;
    return x.tensor() * w;
  }

  Variable w = add("w", Variable(1.0F));
  int calls = 0;
};

Tensor model_column(const std::vector<float>& values) {
  return constant(values, {static_cast<std::int64_t>(values.size()), 1});
}

// For x = 1 and y = 3, a step at rate 0.25 halves the distance from w to 3.
TEST(Model, FitsEvaluatesAndPredicts) {
  ScalingModel model;
  model.compile({.optimizer = SGD({.learning_rate = 0.25}), .loss = "mse", .metrics = {"mae"}});
  const Tensor x = ones({4, 1});
  const Tensor y = 3 * x;
  const Ref<History> history =
      model.fit(x, y, {.epochs = 3, .verbose = 0, .validation_data = {x, y}});
  EXPECT_THAT(history->values("loss"), ElementsAre(4, 1, 0.25));
  EXPECT_THAT(history->values("val_mae"), ElementsAre(1, 0.5, 0.25));
  EXPECT_EQ(model.evaluate(x, y, {.verbose = 0}).names(), "loss, mae");
  EXPECT_TRUE(
      has_values(model.predict(model_column({1, 2, 4}), {.batch_size = 2}), {2.75, 5.5, 11}));
  EXPECT_EQ(model.train_on_batch({x, y}).at("mae"), 0.25);
  EXPECT_EQ(model.test_on_batch({x, y}).at("mae"), 0.125);
}

TEST(Model, WeighsTheEpochLossByExampleWithoutTracingAgain) {
  ScalingModel model;
  model.compile({.optimizer = SGD({.learning_rate = 0.0}), .loss = "mae"});
  const Tensor x = zeros({5, 1});
  const Tensor y = model_column({1, 1, 1, 1, 6});
  std::optional<int> calls;
  for (const std::int64_t size : {2, 1, 3, 4, 5}) {
    EXPECT_EQ(model.fit(x, y, {.batch_size = size, .verbose = 0})->values("loss")[0], 2);
    if (!calls) calls = model.calls;
    EXPECT_EQ(model.calls, calls);
  }
}

TEST(Model, ReadsDatasetsAndSequences) {
  struct TwoBatches : BatchSequence {
    std::optional<std::int64_t> size() const override { return 2; }
    std::optional<Nest> batch(std::int64_t /*index*/) override {
      return Batch{model_column({1}), model_column({3})}.pack();
    }
  } sequence;
  const auto dataset = data::Dataset::from_tensors(*sequence.batch(0)).repeat(2);
  for (const Examples& examples : {Examples(sequence), Examples(dataset)}) {
    ScalingModel model;
    model.compile({.optimizer = SGD({.learning_rate = 0.25}), .loss = "mse"});
    model.fit(examples, {.verbose = 0});
    EXPECT_TRUE(has_values(model.w, {2.5}));
  }
}

TEST(Model, MatchesLossesAndMetricsWithNamedOutputs) {
  struct TwoOutputs : Model {
    Nest call(const Nest& x, const CallArguments& /*arguments*/) override {
      return Nest::dict({{"once", x}, {"twice", 2 * x.tensor()}});
    }
  } model;
  const auto cubed = [](const Tensor& y, const Tensor& p) { return (p - y) * square(p - y); };
  model.compile({.loss = Losses::named({{"twice", "mse"}, {"once", cubed}}),
                 .loss_weights = {1.0, 0.5},
                 .metrics = Metrics::named({{"twice", {"mae", "mse"}}})});
  const Logs logs =
      model.evaluate(model_column({3}), Tensors{zeros({1, 1}), zeros({1, 1})}, {.verbose = 0});
  EXPECT_EQ(logs.names(), "loss, twice_loss, once_loss, twice_mae, twice_mse");
  EXPECT_EQ(logs.at("loss"), 27 + 18);
  EXPECT_EQ(logs.at("twice_loss"), 36);
  EXPECT_EQ(logs.at("twice_mae"), 6);
}

TEST(Model, MinimisesAnOverriddenLossAndReportsItsOwnMetrics) {
  struct Shrinking : ScalingModel {
    Tensor compute_loss(const Batch& /*batch*/, const Nest& y_pred, bool /*training*/) override {
      outputs.accumulate(y_pred);
      return reduce_mean(y_pred);
    }
    metrics::Mean& outputs = add("outputs", metrics::Mean({.name = "output"}));
  } model;
  model.compile({.optimizer = "sgd"});
  EXPECT_THAT(model.fit(ones({2, 1}), {.epochs = 2, .verbose = 0})->values("output"),
              ElementsAre(1, DoubleNear(0.99, 1e-6)));
  EXPECT_EQ(model.weights().size(), 1);
}

TEST(Model, SharesWhatIsKeptInARef) {
  ScalingModel model;
  const Ref<SGD> optimizer = SGD();
  const Ref<metrics::MeanMetricWrapper> gap = metrics::MeanMetricWrapper(
      [](const Tensor& y_true, const Tensor& y_pred) { return y_true - y_pred; });
  model.compile({.optimizer = optimizer, .loss = "mse", .metrics = {gap}});
  model.train_on_batch({model_column({1}), model_column({3})});
  EXPECT_TRUE(has_values(optimizer->iterations(), {1}));
  EXPECT_TRUE(has_values(gap->result(), {2}));
}

TEST(Model, GoesOnAfterItIsMoved) {
  ScalingModel first;
  EXPECT_TRUE(has_values(first.predict(model_column({2})), {2}));
  ScalingModel second = std::move(first);
  second.w.assign(3);
  EXPECT_TRUE(has_values(second.predict(model_column({2})), {6}));
}

TEST(Model, SaysWhatIsWrong) {
  ScalingModel model;
  const Tensor x = ones({2, 1});
  EXPECT_TRUE(throws<StateError>([&] { model.fit(x, x); }, {"fit", "compile()"}));
  model.compile({.loss = {"mse", "mae"}});
  EXPECT_TRUE(throws<ValueError>([&] { model.test_on_batch({x, x}); }, {"2 entries", "1 output"}));
  EXPECT_TRUE(throws<ShapeError>([&] { model.fit(x, ones({3})); }, {"[2, 1]", "[3]"}));
}

}  // namespace
}  // namespace tideflow
