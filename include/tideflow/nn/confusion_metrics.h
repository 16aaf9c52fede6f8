// The stock metrics that count right and wrong decisions. A ratio of no cases is 0, never NaN.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/metrics.h"
#include "tideflow/nn/numbers.h"

namespace tideflow::metrics {

/// The base of the metrics that call a prediction positive if it exceeds a threshold, and a label
/// positive unless it is 0. Labels need the shape of the predictions, or ShapeError is thrown. With
/// several thresholds, a result has an entry for each.
class ThresholdMetric : public ColumnMetric {
 public:
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  const std::vector<double>& thresholds() const { return counting_.thresholds; }

 protected:
  using ColumnMetric::ColumnMetric;

  struct Counting {
    std::vector<double> thresholds;
    std::optional<std::int64_t> top_k{};
    std::optional<std::int64_t> class_id{};
    /// Keeps the counts of each column apart.
    bool multi_label = false;
    std::optional<std::int64_t> num_labels{};
    std::vector<double> label_weights{};
  };
  /// For a constructor.
  void start_counting(Counting counting);
  /// Drops the axis of a lone threshold, and casts.
  Tensor as_result(const Tensor& by_threshold) const;

  /// [thresholds], or [thresholds, labels].
  Variable true_positives_;
  Variable false_positives_;
  Variable true_negatives_;
  Variable false_negatives_;

 private:
  void create_counts(std::int64_t columns);

  Counting counting_;
};

struct CountOptions {
  /// Each in [0, 1]; 0.5 by default.
  Numbers thresholds{};
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

/// The base of the four counts.
class OutcomeCount : public ThresholdMetric {
 public:
  using Options = CountOptions;

  Nest result() const override;
  Improvement improvement() const override;

 protected:
  OutcomeCount(const Options& options, const char* default_name, bool is_true, bool is_positive);

 private:
  bool is_true_;
  bool is_positive_;
};

struct TruePositives : OutcomeCount {
  explicit TruePositives(const Options& options = {})
      : OutcomeCount(options, "true_positives", true, true) {}
};
struct FalsePositives : OutcomeCount {
  explicit FalsePositives(const Options& options = {})
      : OutcomeCount(options, "false_positives", false, true) {}
};
struct TrueNegatives : OutcomeCount {
  explicit TrueNegatives(const Options& options = {})
      : OutcomeCount(options, "true_negatives", true, false) {}
};
struct FalseNegatives : OutcomeCount {
  explicit FalseNegatives(const Options& options = {})
      : OutcomeCount(options, "false_negatives", false, false) {}
};

struct RetrievalOptions {
  /// By default 0.5, or none if there is a `top_k`.
  Numbers thresholds{};
  /// Only that many of the highest predictions along the last axis can be positive.
  std::optional<std::int64_t> top_k{};
  /// Counts only this column.
  std::optional<std::int64_t> class_id{};
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

/// The share of positive predictions that are right.
struct Precision : ThresholdMetric {
  using Options = RetrievalOptions;
  explicit Precision(const Options& options = {});
  Nest result() const override;
};
/// The share of positive labels that are found.
struct Recall : ThresholdMetric {
  using Options = RetrievalOptions;
  explicit Recall(const Options& options = {});
  Nest result() const override;
};

enum class Curve : std::uint8_t { roc, pr };
Nest to_option(Curve value);
void read_option(const Nest& option, Curve& value);

/// The height of each strip under a curve: between its two ends, the lower one, or the higher.
enum class Summation : std::uint8_t { interpolation, minoring, majoring };
Nest to_option(Summation value);
void read_option(const Nest& option, Summation& value);

struct AUCOptions {
  /// Evenly spaced over [0, 1]; at least 2.
  std::int64_t num_thresholds = 200;
  Curve curve = Curve::roc;
  Summation summation_method = Summation::interpolation;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  /// In place of the inner ones of those.
  Numbers thresholds{};
  /// The mean of an area for each column of [batch, labels], rather than one area for all.
  bool multi_label = false;
  std::optional<std::int64_t> num_labels{};
  Numbers label_weights{};
  bool from_logits = false;

  Fields fields();
};

/// The area under a curve through the counts at each threshold, which approximates the exact one.
class AUC : public ThresholdMetric {
 public:
  using Options = AUCOptions;
  explicit AUC(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override;

 private:
  Tensor strips() const;

  Options options_;
};

/// Over all decisions at once, or the mean over the classes, or that weighted by their labels.
enum class Average : std::uint8_t { micro, macro, weighted };
Nest to_option(Average value);
void read_option(const Nest& option, Average& value);

struct FBetaScoreOptions {
  /// Without one, the result has a score for each class.
  std::optional<Average> average{};
  /// How many times as much recall matters as precision.
  double beta = 1.0;
  /// In (0, 1]. Without one, the highest prediction of each row is the positive one.
  std::optional<double> threshold{};
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

/// The harmonic mean of precision and recall, for labels and predictions [..., classes].
class FBetaScore : public ColumnMetric {
 public:
  using Options = FBetaScoreOptions;
  explicit FBetaScore(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override;

 private:
  Options options_;
  Variable true_positives_;
  Variable false_positives_;
  Variable false_negatives_;
};

struct F1ScoreOptions {
  std::optional<Average> average{};
  std::optional<double> threshold{};
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

class F1Score : public FBetaScore {
 public:
  using Options = F1ScoreOptions;
  explicit F1Score(const Options& options = {});
  Config config() const override { return arguments_; }

 private:
  Config arguments_;
};

struct ConfusionOptions {
  /// By default the number of columns of the scores, or else 2.
  std::optional<std::int64_t> num_classes{};
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

/// Counts how often each class, a row, was taken for each class, a column.
///
/// Float predictions [batch, ..., classes] are scores, whose labels are class numbers or one-hot.
/// Other predictions are class numbers; but floats for two classes are probabilities of class 1.
/// A number outside the classes throws IndexError, unless it is masked or has no weight.
class ConfusionMatrix : public ColumnMetric {
 public:
  using Options = ConfusionOptions;
  explicit ConfusionMatrix(const Options& options = {})
      : ConfusionMatrix(options, "confusion_matrix") {}

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override;
  Improvement improvement() const override { return Improvement::unknown; }

 protected:
  ConfusionMatrix(const Options& options, const char* default_name);
  /// As float64. It is empty until the number of classes is known.
  Tensor counts() const;

 private:
  void create_counts(std::int64_t classes);

  Variable counts_;
};

/// For each class, the share of its examples that were recognised.
struct PerClassRecall : ConfusionMatrix {
  explicit PerClassRecall(const Options& options = {})
      : ConfusionMatrix(options, "per_class_recall") {}
  Nest result() const override;
  Improvement improvement() const override { return Improvement::up; }
};

/// The mean of that over the classes that have occurred, also known as balanced accuracy.
struct UnweightedAverageRecall : ConfusionMatrix {
  explicit UnweightedAverageRecall(const Options& options = {})
      : ConfusionMatrix(options, "unweighted_average_recall") {}
  Nest result() const override;
  Improvement improvement() const override { return Improvement::up; }
};

}  // namespace tideflow::metrics
