// Losses and metrics from C++. The Python tests compare all their numbers with Keras's.

#include <cmath>
#include <string>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/nn/confusion_metrics.h"
#include "tideflow/nn/crossentropies.h"
#include "tideflow/ops/candidates.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/function.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Tensor absolute_gap(const Tensor& y_true, const Tensor& y_pred) { return abs(y_true - y_pred); }

TEST(Loss, WeighsMasksAndReduces) {
  const Tensor scores = with_mask(constant({2.0F, 4.0F, 8.0F, kNan}, {1, 4, 1}),
                                  constant({true, true, false, false}, {1, 4}));
  const auto reduced = [&](LossReduction reduction) {
    return losses::MeanAbsoluteError({.reduction = reduction})(zeros({1, 4, 1}), scores,
                                                               constant({1, 3, 5, 7}, {1, 4}));
  };
  EXPECT_TRUE(has_values(reduced(LossReduction::none), {2, 12, 0, 0}));
  EXPECT_TRUE(has_values(reduced(LossReduction::sum), {14}));
  EXPECT_TRUE(has_values(reduced(LossReduction::sum_over_batch_size), {7}));
  EXPECT_TRUE(has_values(reduced(LossReduction::mean_with_sample_weight), {3.5}));
}

TEST(Loss, IsChosenByNameFunctionOrObject) {
  const Tensor labels = constant({0, 10});
  const Tensor column = constant({3.0F, 13.0F}, {2, 1});
  const auto value = [&](const LossChoice& choice) {
    return (*choice.resolve(labels.shape(), column.shape()))(labels, column);
  };
  EXPECT_TRUE(has_values(value("mse"), {9}));
  EXPECT_TRUE(has_values(value(absolute_gap), {3}));
  EXPECT_TRUE(has_values(value(losses::Huber({.delta = 2})), {4}));
  EXPECT_EQ(LossChoice("ce").resolve({8}, {8, 3})->class_name(), "SparseCategoricalCrossentropy");
  EXPECT_TRUE(throws<ValueError>([&] { value("squares"); }, {"squares", "mean_squared_error"}));
}

TEST(Loss, OfYourOwnMatchesAVectorWithAColumn) {
  struct Gap : Loss {
    Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
      return abs(y_true - y_pred);
    }
  };
  const Tensor column = constant(std::vector<float>{1, 11}, {2, 1});
  EXPECT_EQ(Gap()(constant(std::vector<float>{0, 10}, {2}), column).item<float>(), 1);
}

TEST(Loss, ChecksProbabilitiesWithoutAHostCall) {
  const losses::SparseCategoricalCrossentropy loss({.name = "guarded"});
  const Tensor labels = constant({0});
  const Tensor logits = constant({0.0F, 50.0F}, {1, 2});
  const auto direct = function([&](const Tensor& x) { return loss(labels, softmax(x)); });
  EXPECT_TRUE(has_values(direct(logits), {50}));
  EXPECT_THAT(direct.optimized_graph(logits), Not(HasSubstr("warn_if")));

  const auto checked = function([&](const Tensor& x) { return loss(labels, x); });
  EXPECT_THAT(checked.optimized_graph(logits), HasSubstr("warn_if"));
  EXPECT_THAT(checked.optimized_graph(logits), Not(HasSubstr("host_call")));
  const CapturedWarnings warnings;
  EXPECT_TRUE(has_values(checked(softmax(logits)), {-std::log(1e-7)}));
  EXPECT_THAT(warnings.messages(), ::testing::IsEmpty());
  checked(logits);
  checked(logits);
  EXPECT_THAT(warnings.messages(), ::testing::ElementsAre(HasSubstr("\"guarded\"")));
}

TEST(Metric, AccuracyFollowsTheShapes) {
  const MetricChoice accuracy = "accuracy";
  const Tensor column = constant({0.9F, 0.2F, 0.4F, 0.6F}, {4, 1});
  for (const Shape& shape : {Shape{4}, Shape{4, 1}}) {
    const Ref<Metric> metric = accuracy.resolve(shape, column.shape());
    EXPECT_TRUE(has_values((*metric)(constant({1, 0, 1, 0}, shape), column), {0.5}));
    EXPECT_EQ(metric->name(), "accuracy");
  }
  EXPECT_EQ(accuracy.resolve({4, 1}, {4, 3})->class_name(), "SparseCategoricalAccuracy");
  EXPECT_EQ(accuracy.resolve({4, 3}, {4, 3})->class_name(), "CategoricalAccuracy");
}

TEST(Metric, ACloneHasTheArgumentsAndNoneOfTheState) {
  const Tensor labels = constant({0, 0, 1, 1});
  const Tensor scores = constant({0.1F, 0.4F, 0.35F, 0.8F});
  const std::vector<std::pair<MetricChoice, double>> cases = {
      {"AUC", 0.75},
      {metrics::Precision({.thresholds = 0.3}), 2.0 / 3},
      {metrics::BinaryAccuracy({.threshold = 0.05}), 0.5},
      {metrics::F1Score({.average = metrics::Average::micro, .threshold = 0.3}), 0.8},
      {metrics::UnweightedAverageRecall(), 0.75},
      {losses::mean_absolute_error, 1.35 / 4}};
  for (const auto& [choice, expected] : cases) {
    const Ref<Metric> used = choice.resolve(labels.shape(), scores.shape());
    used->update_state(1 - labels, scores);
    const Ref<Metric> fresh = used->clone();
    EXPECT_TRUE(has_values((*fresh)(labels, scores), {expected})) << used->name();
    EXPECT_EQ(fresh->name(), used->name());
  }
}

TEST(Metric, OfYourOwnIsStateButNoWeight) {
  struct Rows : Metric {
    void update_state(const Tensor& y_true, const Tensor& /*y_pred*/,
                      const Tensor& /*sample_weight*/) override {
      assign_add(rows, cast(dim(y_true, 0).tensor(), float64));
    }
    Nest result() const override { return rows.value(); }

    Variable rows = add_total("rows");
  };
  Module holder;
  Rows& metric = holder.add("seen", Rows());
  EXPECT_TRUE(has_values(metric(zeros({3}), zeros({3})), {3}));
  EXPECT_TRUE(holder.variables().empty());
  EXPECT_TRUE(holder.state().contains("seen/rows"));
  metric.reset_state();
  EXPECT_TRUE(has_values(metric.result(), {0}));
  EXPECT_TRUE(throws<StateError>([&] { metric.clone(); }, {"override `clone`"}));
}

TEST(SampledSoftmax, OverAllClassesIsTheFullSoftmax) {
  const Variable weights(constant({1.0F, 0.0F, 0.0F, 1.0F, -1.0F, 2.0F}, {3, 2}));
  const Tensor inputs = constant({0.5F, -1.0F, 2.0F, 0.25F}, {2, 2});
  const Tensor labels = constant({2, 0}, {2, 1});
  const Candidates all =
      random::uniform_candidate_sampler(labels, {.num_sampled = 3, .range_max = 3}, 0);
  GradientTape tape;
  const Tensor loss =
      sampled_softmax_loss(weights, zeros({3}), labels, inputs,
                           {.num_sampled = 3, .num_classes = 3, .sampled_values = all});
  const Tensor logits = matmul(inputs, weights, {.transpose_b = true});
  EXPECT_TRUE(is_close(loss, sparse_cross_entropy(constant({2, 0}), logits), 1e-5));
  EXPECT_TRUE(tape.gradient(loss, weights).sparse_rows().has_value());
}

}  // namespace
}  // namespace tideflow::testing
