// The stock losses and metrics by name.

#include <array>
#include <typeinfo>

#include "nn/class_table.h"
#include "nn/comparison.h"
#include "nn/stock_classes.h"
#include "tideflow/nn/confusion_metrics.h"
#include "tideflow/nn/crossentropies.h"
#include "tideflow/nn/metrics.h"

namespace tideflow {
namespace {

template <class Base, class T>
Ref<Base> make_objective(const ClassConfig& wanted) {
  return make_ref<T>(options_from<typename T::Options>(wanted.class_name, wanted.config));
}
template <class T>
constexpr auto kLossMaker = make_objective<Loss, T>;
template <class T>
constexpr auto kMetricMaker = make_objective<Metric, T>;

}  // namespace

Ref<Loss> stock_loss(const ClassConfig& wanted) {
  using namespace losses;
  return make_from_table<Ref<Loss>>(
      "loss", wanted,
      {
          {"BinaryCrossentropy", kLossMaker<BinaryCrossentropy>},
          {"BinaryFocalCrossentropy", kLossMaker<BinaryFocalCrossentropy>},
          {"CategoricalCrossentropy", kLossMaker<CategoricalCrossentropy>},
          {"CategoricalFocalCrossentropy", kLossMaker<CategoricalFocalCrossentropy>},
          {"CategoricalHinge", kLossMaker<CategoricalHinge>},
          {"CosineSimilarity", kLossMaker<CosineSimilarity>},
          {"Hinge", kLossMaker<Hinge>},
          {"Huber", kLossMaker<Huber>},
          {"KLDivergence", kLossMaker<KLDivergence>},
          {"LogCosh", kLossMaker<LogCosh>},
          {"MeanAbsoluteError", kLossMaker<MeanAbsoluteError>},
          {"MeanAbsolutePercentageError", kLossMaker<MeanAbsolutePercentageError>},
          {"MeanSquaredError", kLossMaker<MeanSquaredError>},
          {"MeanSquaredLogarithmicError", kLossMaker<MeanSquaredLogarithmicError>},
          {"Poisson", kLossMaker<Poisson>},
          {"SparseCategoricalCrossentropy", kLossMaker<SparseCategoricalCrossentropy>},
          {"SparseCategoricalFocalCrossentropy", kLossMaker<SparseCategoricalFocalCrossentropy>},
          {"SquaredHinge", kLossMaker<SquaredHinge>},
      });
}

Ref<Metric> stock_metric(const ClassConfig& wanted) {
  using namespace metrics;
  return make_from_table<Ref<Metric>>(
      "metric", wanted,
      {
          {"Accuracy", kMetricMaker<Accuracy>},
          {"AUC", kMetricMaker<AUC>},
          {"BinaryAccuracy", kMetricMaker<BinaryAccuracy>},
          {"BinaryCrossentropy", kMetricMaker<BinaryCrossentropy>},
          {"CategoricalAccuracy", kMetricMaker<CategoricalAccuracy>},
          {"CategoricalCrossentropy", kMetricMaker<CategoricalCrossentropy>},
          {"CategoricalHinge", kMetricMaker<CategoricalHinge>},
          {"ConfusionMatrix", kMetricMaker<ConfusionMatrix>},
          {"CosineSimilarity", kMetricMaker<CosineSimilarity>},
          {"F1Score", kMetricMaker<F1Score>},
          {"FalseNegatives", kMetricMaker<FalseNegatives>},
          {"FalsePositives", kMetricMaker<FalsePositives>},
          {"FBetaScore", kMetricMaker<FBetaScore>},
          {"Hinge", kMetricMaker<Hinge>},
          {"KLDivergence", kMetricMaker<KLDivergence>},
          {"LogCoshError", kMetricMaker<LogCoshError>},
          {"Mean", kMetricMaker<Mean>},
          {"MeanAbsoluteError", kMetricMaker<MeanAbsoluteError>},
          {"MeanAbsolutePercentageError", kMetricMaker<MeanAbsolutePercentageError>},
          {"MeanSquaredError", kMetricMaker<MeanSquaredError>},
          {"MeanSquaredLogarithmicError", kMetricMaker<MeanSquaredLogarithmicError>},
          {"PerClassRecall", kMetricMaker<PerClassRecall>},
          {"Poisson", kMetricMaker<Poisson>},
          {"Precision", kMetricMaker<Precision>},
          {"R2Score", kMetricMaker<R2Score>},
          {"Recall", kMetricMaker<Recall>},
          {"RootMeanSquaredError", kMetricMaker<RootMeanSquaredError>},
          {"SparseCategoricalAccuracy", kMetricMaker<SparseCategoricalAccuracy>},
          {"SparseCategoricalCrossentropy", kMetricMaker<SparseCategoricalCrossentropy>},
          {"SparseTopKCategoricalAccuracy", kMetricMaker<SparseTopKCategoricalAccuracy>},
          {"SquaredHinge", kMetricMaker<SquaredHinge>},
          {"Sum", kMetricMaker<Sum>},
          {"TopKCategoricalAccuracy", kMetricMaker<TopKCategoricalAccuracy>},
          {"TrueNegatives", kMetricMaker<TrueNegatives>},
          {"TruePositives", kMetricMaker<TruePositives>},
          {"UnweightedAverageRecall", kMetricMaker<UnweightedAverageRecall>},
      });
}

namespace {

/// The class that a short name stands for, to be made under that name.
ClassConfig objective_named(const std::string& name, LabelKind labels) {
  struct Alias {
    std::string_view name;
    std::string_view class_name;
  };
  const auto by_labels = [&](const std::array<std::string_view, 3>& choices) {
    return choices[static_cast<std::size_t>(labels)];
  };
  const std::string_view accuracy =
      by_labels({"BinaryAccuracy", "SparseCategoricalAccuracy", "CategoricalAccuracy"});
  const std::string_view crossentropy =
      by_labels({"BinaryCrossentropy", "SparseCategoricalCrossentropy", "CategoricalCrossentropy"});
  const auto aliases = std::to_array<Alias>({
      {"acc", accuracy},
      {"accuracy", accuracy},
      {"bce", "BinaryCrossentropy"},
      {"ce", crossentropy},
      {"crossentropy", crossentropy},
      {"kld", "KLDivergence"},
      {"mae", "MeanAbsoluteError"},
      {"mape", "MeanAbsolutePercentageError"},
      {"mse", "MeanSquaredError"},
      {"msle", "MeanSquaredLogarithmicError"},
  });
  ClassConfig wanted{name, Nest::dict({{"name", to_option(name)}})};
  // The class `Accuracy`, which tests for equality, would be a trap under its bare name.
  const std::string lowered = snake_case(name);
  for (const Alias& alias : aliases) {
    if (alias.name == lowered) wanted.class_name = alias.class_name;
  }
  return wanted;
}

}  // namespace

LossChoice::LossChoice(std::string name) : name_(std::move(name)) { resolve({}, {}); }

Ref<Loss> LossChoice::resolve(const Shape& y_true, const Shape& y_pred) const {
  if (object_) return object_;
  if (function_) return make_ref<LossFunctionWrapper>(function_, LossOptions{.name = name_});
  return stock_loss(objective_named(name_, label_kind(y_true, y_pred)));
}

MetricChoice::MetricChoice(std::string name) : name_(std::move(name)) { resolve({}, {}); }

Ref<Metric> MetricChoice::resolve(const Shape& y_true, const Shape& y_pred) const {
  if (object_) return object_;
  if (function_) {
    return make_ref<metrics::MeanMetricWrapper>(function_, MetricOptions{.name = name_});
  }
  return stock_metric(objective_named(name_, label_kind(y_true, y_pred)));
}

Ref<Metric> Metric::clone() const {
  Ref<Metric> copy;
  try {
    copy = stock_metric({class_name(), config()});
  } catch (const ValueError&) {
    copy = {};  // No stock class has that name and those arguments.
  }
  if (const Metric* made = copy.get(); made != nullptr && typeid(*made) == typeid(*this)) {
    return copy;
  }
  throw StateError(fmt::format("The metric \"{}\" cannot be copied: {} must override `clone`.",
                               name(), class_name()));
}

}  // namespace tideflow
