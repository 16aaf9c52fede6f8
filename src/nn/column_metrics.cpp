// The metrics with totals for each class or output: R², the F-scores and the confusion matrix.

#include <array>

#include "nn/comparison.h"
#include "nn/enum_names.h"
#include "ops/definition.h"
#include "tideflow/distribute/replica.h"
#include "tideflow/nn/confusion_metrics.h"
#include "tideflow/ops/classification.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::metrics {
namespace {

constexpr std::array kR2AggregationNames = {"uniform_average", "variance_weighted_average"};
constexpr std::array kAverageNames = {"micro", "macro", "weighted"};

/// A batch whose last axis holds the columns. Vectors are one column.
class ColumnBatch {
 public:
  ColumnBatch(const Metric& metric, const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) {
    const Compared pair = as_matched_floats(y_true, y_pred);
    require_same_shape(metric.name(), pair, "Give each prediction its own label.");
    const auto as_table = [](const Tensor& x) { return x.rank() < 2 ? reshape(x, {-1, 1}) : x; };
    labels = cast(as_table(pair.y_true), float64);
    scores = as_table(pair.y_pred);
    weights = weights_for(metric.name(), scores, sample_weight, mask_of(y_pred), float64);
    weights = broadcast_to(weights.defined() ? weights : scalar(1, float64), dims(scores));
  }

  std::int64_t columns() const { return scores.shape()[-1]; }
  Tensor weighted_sums(const Tensor& terms) const {
    return reduce_sum(reshape(multiply_no_nan(terms, weights), {-1, columns()}), 0);
  }

  Tensor labels;
  Tensor scores;
  Tensor weights;
};

Tensor recall_of_each_class(const Tensor& counts) {
  const Tensor diagonal = reduce_sum(counts * eye(dim(counts, 0), {.dtype = float64}), 1);
  return divide_no_nan(diagonal, reduce_sum(counts, 1));
}

}  // namespace

void ColumnMetric::require_columns(std::int64_t count, const std::function<void()>& create) {
  if (count < 1) {
    fail<ShapeError>(name(), "the number of classes or outputs must be known, and positive.");
  }
  if (!columns_) {
    create_variables(create);
    columns_ = count;
  }
  if (count != *columns_) {
    fail<ShapeError>(name(), "it counts {} classes or outputs, but the predictions have {}.",
                     *columns_, count);
  }
}

Nest to_option(R2Aggregation value) { return enum_option(value, kR2AggregationNames); }

void read_option(const Nest& option, R2Aggregation& value) {
  value = read_enum<R2Aggregation>(option, kR2AggregationNames);
}

Fields R2ScoreOptions::fields() {
  return {{"class_aggregation", class_aggregation},
          {"num_regressors", num_regressors},
          {"name", name},
          {"dtype", dtype}};
}

R2Score::R2Score(const Options& options) : ColumnMetric(options, "r2_score"), options_(options) {
  if (options.num_regressors < 0) fail<ValueError>(name(), "`num_regressors` cannot be negative.");
}

void R2Score::update_state(const Tensor& y_true, const Tensor& y_pred,
                           const Tensor& sample_weight) {
  const ColumnBatch batch(*this, y_true, y_pred, sample_weight);
  require_columns(batch.columns(), [&] {
    count_ = add_total("count", {batch.columns()});
    sum_ = add_total("sum", {batch.columns()});
    squared_sum_ = add_total("squared_sum", {batch.columns()});
    residual_ = add_total("residual", {batch.columns()});
  });
  const Tensor errors = cast(batch.scores, float64) - batch.labels;
  assign_add(examples_, reduce_sum(cast(reduce_any(batch.weights != 0, -1), float64)));
  assign_add(count_, batch.weighted_sums(1));
  assign_add(sum_, batch.weighted_sums(batch.labels));
  assign_add(squared_sum_, batch.weighted_sums(square(batch.labels)));
  assign_add(residual_, batch.weighted_sums(square(errors)));
}

Nest R2Score::result() const {
  distribute::combine_variables();
  if (awaits_variables()) return zeros({}, dtype());
  const Tensor spread = squared_sum_ - sum_ * divide_no_nan(sum_, count_);
  // Labels that are all alike leave a spread of rounding errors, and nothing to explain.
  constexpr double kRounding = 1e-14;
  Tensor score = where(spread <= squared_sum_ * kRounding, 0, 1 - residual_ / spread);
  score = where((residual_ == 0) & (count_ != 0), 1, score);
  if (options_.class_aggregation == R2Aggregation::uniform_average) {
    score = reduce_mean(score);
  } else if (options_.class_aggregation) {
    score = divide_no_nan(reduce_sum(score * spread), reduce_sum(spread));
  }
  if (options_.num_regressors > 0) {
    const Tensor freedom = examples_ - (options_.num_regressors + 1);
    score = where(freedom > 0, 1 - (1 - score) * (examples_ - 1) / freedom, score);
  }
  return cast(score, dtype());
}

Nest to_option(Average value) { return enum_option(value, kAverageNames); }

void read_option(const Nest& option, Average& value) {
  value = read_enum<Average>(option, kAverageNames);
}

Fields FBetaScoreOptions::fields() {
  return {{"average", average},
          {"beta", beta},
          {"threshold", threshold},
          {"name", name},
          {"dtype", dtype}};
}

FBetaScore::FBetaScore(const Options& options)
    : ColumnMetric(options, "fbeta_score"), options_(options) {
  if (!(options.beta > 0)) {
    fail<ValueError>(name(), "`beta` must be positive, but is {}.", options.beta);
  }
  if (const double threshold = options.threshold.value_or(1); !(threshold > 0) || threshold > 1) {
    fail<ValueError>(name(), "`threshold` must lie in (0, 1], but is {}.", threshold);
  }
}

void FBetaScore::update_state(const Tensor& y_true, const Tensor& y_pred,
                              const Tensor& sample_weight) {
  const ColumnBatch batch(*this, y_true, y_pred, sample_weight);
  require_columns(batch.columns(), [&] {
    true_positives_ = add_total("true_positives", {batch.columns()});
    false_positives_ = add_total("false_positives", {batch.columns()});
    false_negatives_ = add_total("false_negatives", {batch.columns()});
  });
  if (batch.columns() == 1 && !options_.threshold) {
    warn_once(
        fmt::format("\"{}\" picks the highest prediction of each row, but there is only one "
                    "column, so nearly all are positive. Pass threshold=0.5.",
                    name()));
  }
  const Tensor& p = batch.scores;
  constexpr double kNoScore = 1e-9;
  const Tensor chosen =
      cast(options_.threshold ? p > *options_.threshold
                              : (p >= reduce_max(p, -1, true)) & (abs(p) > kNoScore),
           float64);
  assign_add(true_positives_, batch.weighted_sums(chosen * batch.labels));
  assign_add(false_positives_, batch.weighted_sums(chosen * (1 - batch.labels)));
  assign_add(false_negatives_, batch.weighted_sums((1 - chosen) * batch.labels));
}

Nest FBetaScore::result() const {
  distribute::combine_variables();
  if (awaits_variables()) return zeros({}, dtype());
  const auto pooled = [&](const Tensor& counts) {
    return options_.average == Average::micro ? reduce_sum(counts) : counts;
  };
  const double weight = options_.beta * options_.beta;
  const Tensor found = pooled(true_positives_) * (1 + weight);
  Tensor score =
      divide_no_nan(found, found + pooled(false_negatives_) * weight + pooled(false_positives_));
  if (options_.average == Average::macro) score = reduce_mean(score);
  if (options_.average == Average::weighted) {
    const Tensor support = true_positives_ + false_negatives_;
    score = divide_no_nan(reduce_sum(score * support), reduce_sum(support));
  }
  return cast(score, dtype());
}

Fields F1ScoreOptions::fields() {
  return {{"average", average}, {"threshold", threshold}, {"name", name}, {"dtype", dtype}};
}

F1Score::F1Score(const Options& options)
    : FBetaScore({options.average, 1.0, options.threshold, options.name.value_or("f1_score"),
                  options.dtype}),
      arguments_(config_of(Options{options.average, options.threshold, name(), dtype()})) {}

Fields ConfusionOptions::fields() {
  return {{"num_classes", num_classes}, {"name", name}, {"dtype", dtype}};
}

ConfusionMatrix::ConfusionMatrix(const Options& options, const char* default_name)
    : ColumnMetric(options, default_name) {
  if (options.num_classes) create_counts(*options.num_classes);
}

void ConfusionMatrix::create_counts(std::int64_t classes) {
  require_columns(classes, [&] { counts_ = add_total("counts", {classes, classes}); });
}

void ConfusionMatrix::update_state(const Tensor& y_true, const Tensor& y_pred,
                                   const Tensor& sample_weight) {
  const bool has_floats = is_floating(y_pred.dtype());
  const LabelKind kind = label_kind(y_true.shape(), y_pred.shape());
  Compared pair;
  if (has_floats && kind != LabelKind::binary) {
    create_counts(y_pred.shape()[-1]);
    if (kind == LabelKind::one_hot) require_same_shape(name(), {y_true, y_pred});
    pair = {kind == LabelKind::one_hot ? argmax(y_true, -1) : class_numbers(name(), y_true, y_pred),
            argmax(y_pred, -1)};
  } else {
    if (awaits_variables()) create_counts(2);
    pair = with_same_rank(y_true, y_pred);
    require_same_shape(name(), pair);
    if (has_floats && counts_.shape()[0] == 2) pair.y_pred = pair.y_pred > 0.5;
  }
  Tensor weights = weights_for(name(), pair.y_pred, sample_weight, mask_of(y_pred), float64);
  weights = broadcast_to(weights.defined() ? weights : scalar(1, float64), dims(pair.y_pred));
  const auto listed = [&](const Tensor& classes) {
    return reshape(where(weights != 0, cast(classes, int64), 0), {-1});
  };
  assign_add(counts_, confusion_matrix(listed(pair.y_true), listed(pair.y_pred),
                                       {.num_classes = counts_.shape()[0],
                                        .weights = reshape(weights, {-1}),
                                        .dtype = float64}));
}

Tensor ConfusionMatrix::counts() const {
  return awaits_variables() ? zeros({0, 0}, float64) : counts_.value();
}

Nest ConfusionMatrix::result() const {
  distribute::combine_variables();
  return cast(counts(), dtype());
}

Nest PerClassRecall::result() const {
  distribute::combine_variables();
  return cast(recall_of_each_class(counts()), dtype());
}

Nest UnweightedAverageRecall::result() const {
  distribute::combine_variables();
  const Tensor matrix = counts();
  const Tensor present = reduce_sum(cast(reduce_sum(matrix, 1) != 0, float64));
  return cast(divide_no_nan(reduce_sum(recall_of_each_class(matrix)), present), dtype());
}

}  // namespace tideflow::metrics
