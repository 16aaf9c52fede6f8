#include "nn/comparison.h"
#include "runtime/apply.h"
#include "tideflow/nn/crossentropies.h"
#include "tideflow/nn/metrics.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"

namespace tideflow::metrics {
namespace {

void require_several_classes(std::string_view op, const Tensor& scores) {
  if (scores.rank() > 0 && scores.shape()[-1] != 1) return;
  fail<ShapeError>(op,
                   "the predictions {} have one column, so every example would pick the same "
                   "class. For two classes, use binary_accuracy.",
                   scores.shape());
}

Tensor hottest_classes(std::string_view op, const Tensor& y_true, const Tensor& scores) {
  require_several_classes(op, scores);
  require_same_shape(op, {y_true, scores}, "For class numbers, use the \"sparse\" form.");
  return argmax(y_true, -1);
}

template <class T>
PairFunction terms_of(const typename T::Options& options) {
  return [loss = make_ref<T>(options)](const Tensor& y_true, const Tensor& y_pred) {
    return loss->call(y_true, y_pred);
  };
}

}  // namespace

Tensor accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const Compared pair = with_same_rank(y_true, y_pred);
  require_same_shape("accuracy", pair, "For scores, use one of the categorical accuracies.");
  return cast(cast(pair.y_true, y_pred.dtype()) == pair.y_pred, float32);
}

Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold) {
  const Compared pair = as_matched_floats(y_true, y_pred);
  require_same_shape("binary_accuracy", pair);
  return cast(pair.y_true == cast(pair.y_pred > threshold, pair.y_true.dtype()), float32);
}

Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor labels = hottest_classes("categorical_accuracy", y_true, y_pred);
  return cast(labels == argmax(y_pred, -1), float32);
}

Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  require_several_classes("sparse_categorical_accuracy", y_pred);
  const Tensor labels = class_numbers("sparse_categorical_accuracy", y_true, y_pred);
  return cast(labels == argmax(y_pred, -1, labels.dtype()), float32);
}

Tensor top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, std::int64_t k) {
  const Tensor labels = hottest_classes("top_k_categorical_accuracy", y_true, y_pred);
  return cast(in_top_k(labels, as_floats(y_pred), k), float32);
}

Tensor sparse_top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, std::int64_t k,
                                         bool from_sorted_ids) {
  constexpr std::string_view kName = "sparse_top_k_categorical_accuracy";
  const Tensor labels = class_numbers(kName, y_true, y_pred);
  if (!from_sorted_ids) {
    require_several_classes(kName, y_pred);
    return cast(in_top_k(labels, as_floats(y_pred), k), float32);
  }
  const Tensor best = cast(y_pred[{kEllipsis, Slice{.stop = k}}], labels.dtype());
  return cast(reduce_any(best == expand_dims(labels, -1), -1), float32);
}

Ref<Metric> StockMean::clone() const {
  return Metric::clone();  // NOLINT(bugprone-parent-virtual-call): it keeps the class.
}

Accuracy::Accuracy(const Options& options)
    : StockMean(options, "accuracy", Improvement::up, accuracy) {}

CategoricalAccuracy::CategoricalAccuracy(const Options& options)
    : StockMean(options, "categorical_accuracy", Improvement::up, categorical_accuracy) {}

SparseCategoricalAccuracy::SparseCategoricalAccuracy(const Options& options)
    : StockMean(options, "sparse_categorical_accuracy", Improvement::up,
                sparse_categorical_accuracy) {}

MeanSquaredError::MeanSquaredError(const Options& options)
    : StockMean(options, "mean_squared_error", Improvement::down, losses::mean_squared_error) {}

MeanAbsoluteError::MeanAbsoluteError(const Options& options)
    : StockMean(options, "mean_absolute_error", Improvement::down, losses::mean_absolute_error) {}

MeanAbsolutePercentageError::MeanAbsolutePercentageError(const Options& options)
    : StockMean(options, "mean_absolute_percentage_error", Improvement::down,
                losses::mean_absolute_percentage_error) {}

MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const Options& options)
    : StockMean(options, "mean_squared_logarithmic_error", Improvement::down,
                losses::mean_squared_logarithmic_error) {}

LogCoshError::LogCoshError(const Options& options)
    : StockMean(options, "logcosh", Improvement::down, losses::log_cosh) {}

Poisson::Poisson(const Options& options)
    : StockMean(options, "poisson", Improvement::down, losses::poisson) {}

KLDivergence::KLDivergence(const Options& options)
    : StockMean(options, "kl_divergence", Improvement::down, losses::kl_divergence) {}

Hinge::Hinge(const Options& options)
    : StockMean(options, "hinge", Improvement::down, losses::hinge) {}

SquaredHinge::SquaredHinge(const Options& options)
    : StockMean(options, "squared_hinge", Improvement::down, losses::squared_hinge) {}

CategoricalHinge::CategoricalHinge(const Options& options)
    : StockMean(options, "categorical_hinge", Improvement::down, losses::categorical_hinge) {}

RootMeanSquaredError::RootMeanSquaredError(const Options& options)
    : StockMean(options, "root_mean_squared_error", Improvement::down,
                [](const Tensor& y_true, const Tensor& y_pred) {
                  const Compared pair = as_matched_floats(y_true, y_pred);
                  return square(pair.y_pred - pair.y_true);
                }) {}

Nest RootMeanSquaredError::result() const { return sqrt(StockMean::result().tensor()); }

Fields BinaryAccuracyOptions::fields() {
  return {{"name", name}, {"dtype", dtype}, {"threshold", threshold}};
}

BinaryAccuracy::BinaryAccuracy(const Options& options)
    : StockMean(options, "binary_accuracy", Improvement::up,
                [threshold = options.threshold](const Tensor& y_true, const Tensor& y_pred) {
                  return binary_accuracy(y_true, y_pred, threshold);
                }) {}

Fields TopKOptions::fields() { return {{"k", k}, {"name", name}, {"dtype", dtype}}; }

TopKCategoricalAccuracy::TopKCategoricalAccuracy(const Options& options)
    : StockMean(options, "top_k_categorical_accuracy", Improvement::up,
                [k = options.k](const Tensor& y_true, const Tensor& y_pred) {
                  return top_k_categorical_accuracy(y_true, y_pred, k);
                }) {}

Fields SparseTopKOptions::fields() {
  return {{"k", k}, {"name", name}, {"dtype", dtype}, {"from_sorted_ids", from_sorted_ids}};
}

SparseTopKCategoricalAccuracy::SparseTopKCategoricalAccuracy(const Options& options)
    : StockMean(options, "sparse_top_k_categorical_accuracy", Improvement::up,
                [k = options.k, sorted = options.from_sorted_ids](const Tensor& y_true,
                                                                  const Tensor& y_pred) {
                  return sparse_top_k_categorical_accuracy(y_true, y_pred, k, sorted);
                }) {}

Fields CosineSimilarityOptions::fields() {
  return {{"name", name}, {"dtype", dtype}, {"axis", axis}};
}

CosineSimilarity::CosineSimilarity(const Options& options)
    : StockMean(options, "cosine_similarity", Improvement::up,
                [axis = options.axis](const Tensor& y_true, const Tensor& y_pred) {
                  return -losses::cosine_similarity(y_true, y_pred, axis);
                }) {}

Fields BinaryCrossentropyOptions::fields() {
  return {{"name", name},
          {"dtype", dtype},
          {"from_logits", from_logits},
          {"label_smoothing", label_smoothing}};
}

BinaryCrossentropy::BinaryCrossentropy(const Options& options)
    : StockMean(options, "binary_crossentropy", Improvement::down,
                terms_of<losses::BinaryCrossentropy>({.from_logits = options.from_logits,
                                                      .label_smoothing = options.label_smoothing,
                                                      .name = options.name})) {}

Fields CategoricalCrossentropyOptions::fields() {
  return {{"name", name},
          {"dtype", dtype},
          {"from_logits", from_logits},
          {"label_smoothing", label_smoothing},
          {"axis", axis}};
}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options)
    : StockMean(
          options, "categorical_crossentropy", Improvement::down,
          terms_of<losses::CategoricalCrossentropy>({.from_logits = options.from_logits,
                                                     .label_smoothing = options.label_smoothing,
                                                     .axis = options.axis,
                                                     .name = options.name})) {}

Fields SparseCrossentropyOptions::fields() {
  return {{"name", name},
          {"dtype", dtype},
          {"from_logits", from_logits},
          {"ignore_class", ignore_class},
          {"axis", axis}};
}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options)
    : StockMean(
          options, "sparse_categorical_crossentropy", Improvement::down,
          terms_of<losses::SparseCategoricalCrossentropy>({.from_logits = options.from_logits,
                                                           .ignore_class = options.ignore_class,
                                                           .axis = options.axis,
                                                           .name = options.name})) {}

}  // namespace tideflow::metrics
