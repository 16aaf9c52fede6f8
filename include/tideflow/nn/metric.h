// What all metrics share, and the running means. The other stock ones are in `metrics.h`.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tideflow/nn/pair_function.h"
#include "tideflow/runtime/config.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

struct MetricOptions {
  /// Its key in the logs.
  std::optional<std::string> name{};
  /// Of the result; float32 by default. The stock metrics keep their totals in float64.
  std::optional<DType> dtype{};

  Fields fields();
};

/// Which way a metric moves when a model improves.
enum class Improvement : std::uint8_t { unknown, up, down };

/// A figure that is gathered over batches. Its variables are saved with the module that holds it,
/// but are not among that module's `variables()`.
class Metric : public Module {
 public:
  using Options = MetricOptions;

  explicit Metric(const MetricOptions& options = {}, std::string_view default_name = "metric");

  /// Adds a batch. Weights and masks are as for a `Loss`.
  virtual void update_state(const Tensor& y_true, const Tensor& y_pred,
                            const Tensor& sample_weight = {}) = 0;
  /// A tensor of any shape, or a dict of tensors. It changes nothing.
  virtual Nest result() const = 0;
  /// By default zeroes `state_variables()`.
  virtual void reset_state();
  /// `update_state`, and then `result`.
  Nest operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {});

  /// A new metric from the same arguments. For a class of your own it throws StateError unless you
  /// override it.
  virtual Ref<Metric> clone() const;

  /// Its own variables that are not trainable, and those of the metrics that it holds.
  Variables state_variables() const;
  DType dtype() const { return dtype_; }
  virtual Improvement improvement() const { return Improvement::unknown; }
  /// Whether its state after a batch is the sum of its states after the parts of that batch. If
  /// not, `fit` gathers the batch from the replicas for it.
  virtual bool adds_up() const { return false; }
  Config config() const override;

 protected:
  /// Adds a variable of float64 zeros, in which counts are exact up to 2^53. Replicas add to it.
  Variable add_total(const std::string& name, const Shape& shape = {});
  bool is_part_of_parent() const override { return false; }

 private:
  DType dtype_;
};

namespace metrics {

/// The weighted mean of the values that `accumulate` was given, or 0 if there were none. As in
/// Keras, the values of one example share that example's place in the mean.
class Mean : public Metric {
 public:
  explicit Mean(const MetricOptions& options = {}, std::string_view default_name = "mean");

  /// `sample_weight` is a scalar or has the leading axes of `values`. Masked values are left out.
  void accumulate(const Tensor& values, const Tensor& sample_weight = {});
  /// Throws ValueError: a plain mean does not compare labels with predictions.
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override;

 private:
  Variable total_ = add_total("total");
  Variable count_ = add_total("count");
};

/// The same for the weighted sum.
class Sum : public Metric {
 public:
  explicit Sum(const MetricOptions& options = {});

  void accumulate(const Tensor& values, const Tensor& sample_weight = {});
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() const override;

 private:
  Variable total_ = add_total("total");
};

/// The mean of a function of labels and predictions.
class MeanMetricWrapper : public Mean {
 public:
  explicit MeanMetricWrapper(PairFunction fn, const MetricOptions& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Ref<Metric> clone() const override;
  bool adds_up() const override { return true; }
  Config config() const override;

 private:
  PairFunction fn_;
};

}  // namespace metrics

/// A metric as `compile` takes it: Keras's name for one, a function or an object.
class MetricChoice {
 public:
  /// Such as "mae" or "AUC", which is also its name in the logs. Throws ValueError, listing the
  /// names, for an unknown one.
  MetricChoice(std::string name);
  MetricChoice(const char* name) : MetricChoice(std::string(name)) {}
  template <std::convertible_to<PairFunction> F>
  MetricChoice(F function, std::string name = "metric")
      : name_(std::move(name)), function_(std::move(function)) {}
  MetricChoice(Ref<Metric> object) : object_(std::move(object)) {}
  template <class T>
    requires std::derived_from<std::remove_reference_t<T>, Metric>
  MetricChoice(T&& object) : object_(Ref<std::remove_reference_t<T>>(std::forward<T>(object))) {}

  /// Null unless an object was given. It is the only `Ref` held, for `Module::visit_refs`.
  const Ref<Metric>& object() const { return object_; }

  /// The object, which a second output should `clone`, or else a new metric. The shapes decide
  /// which one "accuracy", "acc", "crossentropy" or "ce" stands for.
  Ref<Metric> resolve(const Shape& y_true, const Shape& y_pred) const;

 private:
  std::string name_;
  PairFunction function_;
  Ref<Metric> object_;
};

}  // namespace tideflow
