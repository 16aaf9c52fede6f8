#include <algorithm>
#include <array>
#include <limits>

#include "nn/comparison.h"
#include "nn/enum_names.h"
#include "ops/definition.h"
#include "tideflow/distribute/replica.h"
#include "tideflow/nn/confusion_metrics.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/segments.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/sorting.h"
#include "tideflow/ops/statistics.h"
#include "tideflow/ops/variables.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::metrics {
namespace {

constexpr double kBelowAll = -std::numeric_limits<double>::infinity();
constexpr std::array kSummationNames = {"interpolation", "minoring", "majoring"};

std::vector<double> checked_thresholds(const Metric& metric, const Numbers& given,
                                       std::vector<double> fallback) {
  for (const double threshold : given.values) {
    if (threshold >= 0 && threshold <= 1) continue;
    fail<ValueError>(metric.name(), "`thresholds` must lie in [0, 1], but one is {}.", threshold);
  }
  if (given.values.empty()) return fallback;
  return given.values;
}

Tensor only_top_k(const Tensor& scores, std::int64_t k) {
  const Tensor chosen = one_hot(top_k(scores, k).indices, dim(scores, -1));
  return where(reduce_sum(chosen, -2) > 0, scores, kBelowAll);
}

/// For scores [n, columns], sums `amounts` of that shape where the score exceeds each threshold,
/// and where it does not. Both results are [thresholds, columns].
class ThresholdSums {
 public:
  ThresholdSums(const Tensor& scores, const std::vector<double>& thresholds)
      : levels_(std::ssize(thresholds)), columns_(scores.shape()[1]) {
    const Tensor limits = cast(constant(thresholds), scores.dtype());
    // Comparisons fuse, but a curve has too many thresholds to compare each score with all.
    constexpr std::int64_t kMostComparisons = 4;
    if (levels_ <= kMostComparisons || !std::is_sorted(thresholds.begin(), thresholds.end())) {
      exceeds_ = scores > reshape(limits, {levels_, 1, 1});
      return;
    }
    const Tensor passed = reshape(searchsorted(limits, reshape(scores, {-1})), dims(scores));
    bins_ = passed * columns_ + range(Dim(columns_));
  }

  std::pair<Tensor, Tensor> operator()(const Tensor& amounts) const {
    if (exceeds_.defined()) {
      return {reduce_sum(where(exceeds_, amounts, 0), 1),
              reduce_sum(where(exceeds_, 0, amounts), 1)};
    }
    const Tensor histogram = reshape(unsorted_segment_sum(amounts, bins_, (levels_ + 1) * columns_),
                                     {levels_ + 1, columns_});
    return {cumsum(histogram[Slice{.start = 1}], 0, {.reverse = true}),
            cumsum(histogram[Slice{.stop = -1}], 0)};
  }

 private:
  std::int64_t levels_;
  std::int64_t columns_;
  Tensor exceeds_;
  Tensor bins_;
};

Tensor share_of_first(const Tensor& first, const Tensor& second) {
  return divide_no_nan(first, first + second);
}

Tensor strip_starts(const Tensor& points) { return points[Slice{.stop = -1}]; }
Tensor strip_ends(const Tensor& points) { return points[Slice{.start = 1}]; }

/// Between two thresholds it is the true positives that are linear in the predicted positives, and
/// not the precision in the recall (Davis and Goadrich, 2006). This integrates that exactly.
Tensor interpolated_pr_strips(const Tensor& found, const Tensor& predicted,
                              const Tensor& positives) {
  const Tensor gained = strip_starts(found) - strip_ends(found);
  const Tensor more = strip_starts(predicted);
  const Tensor fewer = strip_ends(predicted);
  const Tensor slope = divide_no_nan(gained, maximum(more - fewer, 0));
  const Tensor intercept = strip_ends(found) - slope * fewer;
  const Tensor growth = where((more > 0) & (fewer > 0), divide_no_nan(more, fewer), 1);
  return divide_no_nan(slope * (gained + intercept * log(growth)), strip_ends(positives));
}

}  // namespace

void ThresholdMetric::start_counting(Counting counting) {
  counting_ = std::move(counting);
  if (counting_.top_k && *counting_.top_k < 1) {
    fail<ValueError>(name(), "`top_k` must be positive, but is {}.", *counting_.top_k);
  }
  if (!counting_.multi_label || counting_.num_labels)
    create_counts(counting_.num_labels.value_or(1));
}

void ThresholdMetric::create_counts(std::int64_t columns) {
  require_columns(columns, [&] {
    Ints shape = {std::ssize(counting_.thresholds)};
    if (counting_.multi_label) shape.push_back(columns);
    true_positives_ = add_total("true_positives", shape);
    false_positives_ = add_total("false_positives", shape);
    true_negatives_ = add_total("true_negatives", shape);
    false_negatives_ = add_total("false_negatives", shape);
  });
}

void ThresholdMetric::update_state(const Tensor& y_true, const Tensor& y_pred,
                                   const Tensor& sample_weight) {
  auto [labels, scores] = as_matched_floats(y_true, y_pred);
  require_same_shape(name(), {labels, scores}, "Give each prediction its own label, 0 or 1.");
  if ((counting_.class_id || counting_.multi_label) && scores.rank() < 2) {
    fail<ShapeError>(name(), "`{}` needs predictions [batch, classes], but they are {}.",
                     counting_.multi_label ? "multi_label" : "class_id", scores.shape());
  }
  Tensor weights = weights_for(name(), scores, sample_weight, mask_of(y_pred), float64);
  if (!weights.defined()) weights = scalar(1, float64);
  if (!counting_.label_weights.empty()) weights *= constant(counting_.label_weights);
  weights = broadcast_to(weights, dims(scores));
  if (counting_.top_k) scores = only_top_k(scores, *counting_.top_k);

  const std::int64_t columns = counting_.multi_label ? scores.shape()[-1] : 1;
  create_counts(columns);
  const auto as_table = [&](const Tensor& x) {
    return reshape(counting_.class_id ? x[{kEllipsis, *counting_.class_id}] : x, {-1, columns});
  };
  // A score meets a threshold as it was typed only if both are rounded alike.
  const DType rounding = is_floating(dtype()) ? dtype() : scores.dtype();
  const ThresholdSums sums(cast(as_table(scores), rounding), counting_.thresholds);
  const Tensor is_positive = as_table(labels) != 0;
  const Tensor amounts = as_table(weights);
  const auto [found, missed] = sums(where(is_positive, amounts, 0));
  const auto [mistaken, rejected] = sums(where(is_positive, 0, amounts));
  const Dims shape = true_positives_.shape();
  assign_add(true_positives_, reshape(found, shape));
  assign_add(false_negatives_, reshape(missed, shape));
  assign_add(false_positives_, reshape(mistaken, shape));
  assign_add(true_negatives_, reshape(rejected, shape));
}

Tensor ThresholdMetric::as_result(const Tensor& by_threshold) const {
  return cast(thresholds().size() == 1 ? by_threshold[0] : by_threshold, dtype());
}

Fields CountOptions::fields() {
  return {{"thresholds", thresholds}, {"name", name}, {"dtype", dtype}};
}

OutcomeCount::OutcomeCount(const Options& options, const char* default_name, bool is_true,
                           bool is_positive)
    : ThresholdMetric(options, default_name), is_true_(is_true), is_positive_(is_positive) {
  start_counting({checked_thresholds(*this, options.thresholds, {0.5})});
}

Nest OutcomeCount::result() const {
  distribute::combine_variables();
  if (is_true_) return as_result(is_positive_ ? true_positives_ : true_negatives_);
  return as_result(is_positive_ ? false_positives_ : false_negatives_);
}

Improvement OutcomeCount::improvement() const {
  return is_true_ ? Improvement::up : Improvement::down;
}

Fields RetrievalOptions::fields() {
  return {{"thresholds", thresholds},
          {"top_k", top_k},
          {"class_id", class_id},
          {"name", name},
          {"dtype", dtype}};
}

Precision::Precision(const Options& options) : ThresholdMetric(options, "precision") {
  start_counting({checked_thresholds(*this, options.thresholds, {options.top_k ? kBelowAll : 0.5}),
                  options.top_k, options.class_id});
}

Nest Precision::result() const {
  distribute::combine_variables();
  return as_result(share_of_first(true_positives_, false_positives_));
}

Recall::Recall(const Options& options) : ThresholdMetric(options, "recall") {
  start_counting({checked_thresholds(*this, options.thresholds, {options.top_k ? kBelowAll : 0.5}),
                  options.top_k, options.class_id});
}

Nest Recall::result() const {
  distribute::combine_variables();
  return as_result(share_of_first(true_positives_, false_negatives_));
}

Nest to_option(Curve value) { return tideflow::to_option(value == Curve::roc ? "ROC" : "PR"); }

void read_option(const Nest& option, Curve& value) {
  value = static_cast<Curve>(read_choice(option, {"ROC", "PR", "roc", "pr"}) % 2);
}

Nest to_option(Summation value) { return enum_option(value, kSummationNames); }

void read_option(const Nest& option, Summation& value) {
  value = read_enum<Summation>(option, kSummationNames);
}

Fields AUCOptions::fields() {
  return {{"num_thresholds", num_thresholds},
          {"curve", curve},
          {"summation_method", summation_method},
          {"name", name},
          {"dtype", dtype},
          {"thresholds", thresholds},
          {"multi_label", multi_label},
          {"num_labels", num_labels},
          {"label_weights", label_weights},
          {"from_logits", from_logits}};
}

AUC::AUC(const Options& options) : ThresholdMetric(options, "auc"), options_(options) {
  if (options.num_thresholds < 2) {
    fail<ValueError>(name(), "`num_thresholds` must be at least 2, but is {}.",
                     options.num_thresholds);
  }
  if (constexpr std::int64_t kMost = 1'000'000; options.num_thresholds > kMost) {
    fail<ValueError>(name(), "`num_thresholds` can be at most {}, but is {}.", kMost,
                     options.num_thresholds);
  }
  if (options.num_labels && !options.multi_label) {
    fail<ValueError>(name(), "`num_labels` applies only with `multi_label`.");
  }
  std::vector<double> even;
  for (std::int64_t i = 1; i < options.num_thresholds - 1; ++i) {
    even.push_back(static_cast<double>(i) / static_cast<double>(options.num_thresholds - 1));
  }
  std::vector<double> levels = checked_thresholds(*this, options.thresholds, std::move(even));
  levels.insert(levels.end(), {-kFuzz, 1 + kFuzz});
  std::sort(levels.begin(), levels.end());
  start_counting({.thresholds = std::move(levels),
                  .multi_label = options.multi_label,
                  .num_labels = options.num_labels,
                  .label_weights =
                      options.multi_label ? std::vector<double>() : options.label_weights.values});
}

void AUC::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const Tensor scores = as_floats(y_pred);
  const Tensor probabilities = options_.from_logits ? sigmoid(scores) : clip_by_value(scores, 0, 1);
  ThresholdMetric::update_state(y_true, with_mask(probabilities, mask_of(y_pred)), sample_weight);
}

Tensor AUC::strips() const {
  const Tensor found = true_positives_;
  const bool is_roc = options_.curve == Curve::roc;
  if (!is_roc && options_.summation_method == Summation::interpolation) {
    return interpolated_pr_strips(found, found + false_positives_, found + false_negatives_);
  }
  const Tensor recall = share_of_first(found, false_negatives_);
  const Tensor x = is_roc ? share_of_first(false_positives_, true_negatives_) : recall;
  const Tensor y = is_roc ? recall : share_of_first(found, false_positives_);
  const Tensor widths = strip_starts(x) - strip_ends(x);
  switch (options_.summation_method) {
    case Summation::minoring: return widths * minimum(strip_starts(y), strip_ends(y));
    case Summation::majoring: return widths * maximum(strip_starts(y), strip_ends(y));
    case Summation::interpolation: break;
  }
  return widths * (strip_starts(y) + strip_ends(y)) / 2;
}

Nest AUC::result() const {
  distribute::combine_variables();
  if (awaits_variables()) return zeros({}, dtype());
  const Tensor areas = reduce_sum(strips(), 0);
  if (!options_.multi_label || options_.label_weights.values.empty()) {
    return cast(reduce_mean(areas), dtype());
  }
  const Tensor weights = constant(options_.label_weights.values);
  return cast(divide_no_nan(reduce_sum(areas * weights), reduce_sum(weights)), dtype());
}

}  // namespace tideflow::metrics
