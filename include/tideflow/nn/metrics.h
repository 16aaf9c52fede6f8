// The stock metrics that average something, with Keras's names, defaults and numbers. Those that
// count outcomes are in `confusion_metrics.h`.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/nn/metric.h"

namespace tideflow::metrics {

// These give a float32 1 for each match and 0 for each miss. Labels of the wrong shape throw
// ShapeError, and so do scores for only one class, which could never miss.

/// Whether each prediction equals its label.
Tensor accuracy(const Tensor& y_true, const Tensor& y_pred);
/// Whether each label says if its prediction exceeds `threshold`.
Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold = 0.5);
/// For one-hot labels and scores [..., classes], whether the true class scores highest.
Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
/// The same for class numbers [...] or [..., 1].
Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
/// Whether fewer than `k` classes score higher than the true one.
Tensor top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, std::int64_t k = 5);
/// With `from_sorted_ids` the predictions are class numbers, best first.
Tensor sparse_top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred,
                                         std::int64_t k = 5, bool from_sorted_ids = false);

/// The base of the stock means. Their options have `fields()` and the members of `MetricOptions`.
class StockMean : public MeanMetricWrapper {
 public:
  Ref<Metric> clone() const override;
  Improvement improvement() const override { return improvement_; }
  Config config() const override { return arguments_; }

 protected:
  template <class MeanOptions>
  StockMean(const MeanOptions& options, const char* default_name, Improvement improvement,
            PairFunction fn)
      : MeanMetricWrapper(std::move(fn), {options.name.value_or(default_name), options.dtype}),
        arguments_(merged(config_of(options), config_of(MetricOptions{name(), dtype()}))),
        improvement_(improvement) {}

 private:
  Config arguments_;
  Improvement improvement_;
};

struct Accuracy : StockMean {
  explicit Accuracy(const Options& options = {});
};
struct CategoricalAccuracy : StockMean {
  explicit CategoricalAccuracy(const Options& options = {});
};
struct SparseCategoricalAccuracy : StockMean {
  explicit SparseCategoricalAccuracy(const Options& options = {});
};

// The means of the losses with these names.

struct MeanSquaredError : StockMean {
  explicit MeanSquaredError(const Options& options = {});
};
struct MeanAbsoluteError : StockMean {
  explicit MeanAbsoluteError(const Options& options = {});
};
struct MeanAbsolutePercentageError : StockMean {
  explicit MeanAbsolutePercentageError(const Options& options = {});
};
struct MeanSquaredLogarithmicError : StockMean {
  explicit MeanSquaredLogarithmicError(const Options& options = {});
};
struct LogCoshError : StockMean {
  explicit LogCoshError(const Options& options = {});
};
struct Poisson : StockMean {
  explicit Poisson(const Options& options = {});
};
struct KLDivergence : StockMean {
  explicit KLDivergence(const Options& options = {});
};
struct Hinge : StockMean {
  explicit Hinge(const Options& options = {});
};
struct SquaredHinge : StockMean {
  explicit SquaredHinge(const Options& options = {});
};
struct CategoricalHinge : StockMean {
  explicit CategoricalHinge(const Options& options = {});
};

/// The root is taken last, over all batches.
struct RootMeanSquaredError : StockMean {
  explicit RootMeanSquaredError(const Options& options = {});
  Nest result() const override;
};

struct BinaryAccuracyOptions {
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  double threshold = 0.5;

  Fields fields();
};
struct BinaryAccuracy : StockMean {
  using Options = BinaryAccuracyOptions;
  explicit BinaryAccuracy(const Options& options = {});
};

struct TopKOptions {
  std::int64_t k = 5;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};
struct TopKCategoricalAccuracy : StockMean {
  using Options = TopKOptions;
  explicit TopKCategoricalAccuracy(const Options& options = {});
};

struct SparseTopKOptions {
  std::int64_t k = 5;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  bool from_sorted_ids = false;

  Fields fields();
};
struct SparseTopKCategoricalAccuracy : StockMean {
  using Options = SparseTopKOptions;
  explicit SparseTopKCategoricalAccuracy(const Options& options = {});
};

struct CosineSimilarityOptions {
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  std::int64_t axis = -1;

  Fields fields();
};
/// Unlike the loss, it is 1 for a perfect match.
struct CosineSimilarity : StockMean {
  using Options = CosineSimilarityOptions;
  explicit CosineSimilarity(const Options& options = {});
};

struct BinaryCrossentropyOptions {
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  bool from_logits = false;
  double label_smoothing = 0.0;

  Fields fields();
};
struct BinaryCrossentropy : StockMean {
  using Options = BinaryCrossentropyOptions;
  explicit BinaryCrossentropy(const Options& options = {});
};

struct CategoricalCrossentropyOptions {
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  bool from_logits = false;
  double label_smoothing = 0.0;
  std::int64_t axis = -1;

  Fields fields();
};
struct CategoricalCrossentropy : StockMean {
  using Options = CategoricalCrossentropyOptions;
  explicit CategoricalCrossentropy(const Options& options = {});
};

struct SparseCrossentropyOptions {
  std::optional<std::string> name{};
  std::optional<DType> dtype{};
  bool from_logits = false;
  std::optional<std::int64_t> ignore_class{};
  std::int64_t axis = -1;

  Fields fields();
};
struct SparseCategoricalCrossentropy : StockMean {
  using Options = SparseCrossentropyOptions;
  explicit SparseCategoricalCrossentropy(const Options& options = {});
};

/// The base of a metric with a total for each class or output. Its variables are made at the first
/// update, unless the options say how many columns there are.
class ColumnMetric : public Metric {
 public:
  Improvement improvement() const override { return Improvement::up; }
  bool adds_up() const override { return true; }
  Config config() const override { return merged(arguments_, Metric::config()); }

 protected:
  template <class ColumnOptions>
  ColumnMetric(const ColumnOptions& options, const char* default_name)
      : Metric({options.name, options.dtype}, default_name), arguments_(config_of(options)) {}

  /// Runs `create` the first time. Throws ShapeError if `count` is unknown, or was another before.
  void require_columns(std::int64_t count, const std::function<void()>& create);
  bool awaits_variables() const override { return !columns_; }

 private:
  Config arguments_;
  std::optional<std::int64_t> columns_;
};

enum class R2Aggregation : std::uint8_t { uniform_average, variance_weighted_average };
Nest to_option(R2Aggregation value);
void read_option(const Nest& option, R2Aggregation& value);

struct R2ScoreOptions {
  /// Without one, the result has a score for each output.
  std::optional<R2Aggregation> class_aggregation = R2Aggregation::uniform_average;
  /// Gives the adjusted score, once there are at least two more examples than that.
  std::int64_t num_regressors = 0;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};
/// The share of the variance of labels [batch, outputs] that the predictions explain.
class R2Score : public ColumnMetric {
 public:
  using Options = R2ScoreOptions;
  explicit R2Score(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override;

 private:
  Options options_;
  Variable examples_ = add_total("num_samples");
  Variable count_;
  Variable sum_;
  Variable squared_sum_;
  Variable residual_;
};

}  // namespace tideflow::metrics
