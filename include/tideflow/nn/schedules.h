// Learning rates that depend on the step, with Keras's names and defaults. Each constructor throws
// ValueError for a number of steps that is not positive.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tideflow/runtime/config.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// Maps the number of steps taken to a rate. It is traced with the step, so write it with ops.
class LearningRateSchedule : public Module {
 public:
  /// An optimizer passes an int64 scalar. The stock schedules take any shape, and give float32.
  virtual Tensor operator()(const Tensor& step) const = 0;
};

template <class ScheduleOptions>
class StockSchedule : public LearningRateSchedule {
 public:
  using Options = ScheduleOptions;

  const Options& options() const { return options_; }
  Config config() const override { return config_of(options_); }

 protected:
  explicit StockSchedule(Options options) : options_(std::move(options)) {
    suggest_name(options_.name);
  }

 private:
  Options options_;
};

struct ExponentialDecayOptions {
  double initial_learning_rate = 0;
  double decay_steps = 0;
  double decay_rate = 0;
  /// Rounds `step / decay_steps` down.
  bool staircase = false;
  std::string name = "ExponentialDecay";

  Fields fields();
};

/// `initial_learning_rate * decay_rate ^ (step / decay_steps)`
class ExponentialDecay : public StockSchedule<ExponentialDecayOptions> {
 public:
  explicit ExponentialDecay(Options options);
  Tensor operator()(const Tensor& step) const override;
};

struct InverseTimeDecayOptions {
  double initial_learning_rate = 0;
  double decay_steps = 0;
  double decay_rate = 0;
  /// Rounds `step / decay_steps` down.
  bool staircase = false;
  std::string name = "InverseTimeDecay";

  Fields fields();
};

/// `initial_learning_rate / (1 + decay_rate * step / decay_steps)`
class InverseTimeDecay : public StockSchedule<InverseTimeDecayOptions> {
 public:
  explicit InverseTimeDecay(Options options);
  Tensor operator()(const Tensor& step) const override;
};

struct PiecewiseConstantDecayOptions {
  /// In rising order.
  std::vector<double> boundaries{};
  /// One more than there are boundaries.
  std::vector<double> values{};
  std::string name = "PiecewiseConstant";

  Fields fields();
};

/// `values[i]` up to and including step `boundaries[i]`, and the last value after them all.
class PiecewiseConstantDecay : public StockSchedule<PiecewiseConstantDecayOptions> {
 public:
  explicit PiecewiseConstantDecay(Options options);
  Tensor operator()(const Tensor& step) const override;
};

struct PolynomialDecayOptions {
  double initial_learning_rate = 0;
  double decay_steps = 0;
  double end_learning_rate = 0.0001;
  double power = 1.0;
  /// Past `decay_steps`, aims at its next multiple instead of staying at the end.
  bool cycle = false;
  std::string name = "PolynomialDecay";

  Fields fields();
};

/// `(initial - end) * (1 - step / decay_steps) ^ power + end`
class PolynomialDecay : public StockSchedule<PolynomialDecayOptions> {
 public:
  explicit PolynomialDecay(Options options);
  Tensor operator()(const Tensor& step) const override;
};

struct CosineDecayOptions {
  double initial_learning_rate = 0;
  double decay_steps = 0;
  /// The share of the rate that is left at the end.
  double alpha = 0.0;
  std::string name = "CosineDecay";
  /// If set, the rate first moves to this in a straight line, over `warmup_steps`.
  std::optional<double> warmup_target{};
  double warmup_steps = 0;

  Fields fields();
};

/// Falls along half a period of a cosine, and then stays.
class CosineDecay : public StockSchedule<CosineDecayOptions> {
 public:
  explicit CosineDecay(Options options);
  Tensor operator()(const Tensor& step) const override;
};

struct CosineDecayRestartsOptions {
  double initial_learning_rate = 0;
  double first_decay_steps = 0;
  /// Each restart multiplies the length by `t_mul`, and the height by `m_mul`.
  double t_mul = 2.0;
  double m_mul = 1.0;
  /// The lowest rate, as a share of the first.
  double alpha = 0.0;
  std::string name = "SGDRDecay";

  Fields fields();
};

/// Cosine decay that starts over each time that it ends.
class CosineDecayRestarts : public StockSchedule<CosineDecayRestartsOptions> {
 public:
  explicit CosineDecayRestarts(Options options);
  Tensor operator()(const Tensor& step) const override;
};

/// What an optimizer takes as its rate: a number, a variable, a schedule or a function.
class LearningRate {
 public:
  using Function = std::function<Tensor()>;

  LearningRate(double value) : option_(to_option(value)) {}
  /// A floating-point scalar, which is read at each step.
  LearningRate(const Variable& variable) : option_(Nest::of(variable)) {}
  LearningRate(const Ref<LearningRateSchedule>& schedule) : option_(to_option(schedule)) {}
  /// A temporary moves into the optimizer. Any other schedule must outlive it.
  template <class Schedule>
    requires std::derived_from<std::remove_reference_t<Schedule>, LearningRateSchedule>
  LearningRate(Schedule&& schedule)
      : LearningRate(Ref<LearningRateSchedule>(std::forward<Schedule>(schedule))) {}
  /// It is traced with the step.
  template <std::invocable F>
  LearningRate(F function) : option_(hold(Function(std::move(function)))) {}

  /// Each is null unless the rate is of that kind.
  const double* number() const { return std::get_if<double>(&option_.static_value()); }
  const Variable* variable() const { return std::get_if<Variable>(&option_.static_value()); }
  LearningRateSchedule* schedule() const;

  /// Throws ShapeError unless the result is a scalar.
  Tensor at(const Tensor& step) const;

  friend Nest to_option(const LearningRate& value) { return value.option_; }
  /// Also from the config of a stock schedule.
  friend void read_option(const Nest& option, LearningRate& value);

 private:
  Nest option_;
};

}  // namespace tideflow
