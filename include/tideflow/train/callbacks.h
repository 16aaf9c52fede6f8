// The stock callbacks that steer a run, with Keras's names and defaults.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/runtime/config.h"
#include "tideflow/train/callback.h"

namespace tideflow {

/// Which way a monitored value should move. `automatic` asks the model's metric of that name, and
/// takes a name that ends in "loss" as one to lower. If it cannot tell, it throws ValueError.
enum class MonitorMode : std::uint8_t { automatic, min, max };
/// "auto", "min" or "max".
Nest to_option(MonitorMode value);
void read_option(const Nest& option, MonitorMode& value);

/// Whether a callback says what it does. As an option, any number above 0 is true.
struct Verbose {
  Verbose(bool is_on) : is_on(is_on) {}
  explicit operator bool() const { return is_on; }

  bool is_on;
};
Nest to_option(Verbose value);
void read_option(const Nest& option, Verbose& value);

/// How often a callback acts: by default after each epoch, or else every so many batches.
class Frequency {
 public:
  Frequency() = default;
  /// Throws ValueError unless it is positive.
  Frequency(std::int64_t batches);

  std::optional<std::int64_t> batches() const { return batches_; }
  /// Never, if it goes by epochs.
  bool is_due(std::int64_t step) const { return batches_ && step % *batches_ == 0; }

 private:
  std::optional<std::int64_t> batches_;
};
/// "epoch", "batch" or a number.
Nest to_option(Frequency value);
void read_option(const Nest& option, Frequency& value);

/// Follows one value of the epochs' logs. Its variables "best" and "wait" start afresh with each
/// `fit`. A NaN is never an improvement.
class MonitorCallback : public Callback {
 public:
  /// Nothing before the first value.
  std::optional<double> best() const;
  void set_best(std::optional<double> value);
  /// The epochs since the last improvement.
  const Variable& wait() const { return wait_; }

  void on_train_begin(Logs& logs) override;
  bool wants_batch_logs(Phase /*phase*/) const override { return false; }
  /// If the value is not there yet, it waits for the other callbacks.
  Turn turn(const Logs& logs) const override;

 protected:
  MonitorCallback(std::string monitor, MonitorMode mode, double min_delta);

  /// Nothing if the logs lack it, with one warning for each `fit`.
  std::optional<double> monitored(const Logs& logs);
  /// Whether `value` beats `reference` by more than `min_delta`.
  bool improves(double value, std::optional<double> reference);
  /// Adds an int64 scalar.
  Variable add_counter(const std::string& name);

 private:
  bool should_rise() const;

  std::string monitor_;
  MonitorMode mode_;
  double min_delta_;
  std::optional<bool> rises_;
  bool reported_ = false;
  /// NaN stands for none.
  Variable best_;
  Variable wait_;
};

struct EarlyStoppingOptions {
  std::string monitor = "val_loss";
  /// A smaller change is no improvement.
  double min_delta = 0;
  /// The epochs without improvement after which training stops.
  std::int64_t patience = 0;
  Verbose verbose = false;
  MonitorMode mode = MonitorMode::automatic;
  /// Patience keeps running out until the value beats this.
  std::optional<double> baseline{};
  /// As `fit` ends, early or not, the model gets the weights of its best epoch.
  bool restore_best_weights = false;
  /// Earlier epochs are passed over.
  std::int64_t start_from_epoch = 0;

  Fields fields();
};

/// Stops training once a value has stopped improving.
class EarlyStopping : public MonitorCallback {
 public:
  using Options = EarlyStoppingOptions;

  /// Throws ValueError for a negative patience.
  explicit EarlyStopping(Options options = {});

  /// 0 unless it stopped the run.
  const Variable& stopped_epoch() const { return stopped_epoch_; }
  const Variable& best_epoch() const { return best_epoch_; }
  /// Empty unless `restore_best_weights` is set and an epoch has been seen.
  Variables best_weights() const;

  void on_train_begin(Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_end(Logs& logs) override;
  Config config() const override { return config_of(options_); }

 private:
  class WeightCopies;

  void forget_weights();

  Options options_;
  Variable stopped_epoch_ = add_counter("stopped_epoch");
  Variable best_epoch_ = add_counter("best_epoch");
  /// The child "best_weights", if there is one.
  WeightCopies* copies_ = nullptr;
};

struct ReduceLROnPlateauOptions {
  std::string monitor = "val_loss";
  /// In [0, 1).
  double factor = 0.1;
  std::int64_t patience = 10;
  Verbose verbose = false;
  MonitorMode mode = MonitorMode::automatic;
  double min_delta = 1e-4;
  /// The epochs after a reduction in which patience does not run.
  std::int64_t cooldown = 0;
  double min_lr = 0;

  Fields fields();
};

/// Multiplies the learning rate by `factor` once a value has stopped improving. It logs each
/// epoch's "learning_rate". With a schedule in the optimizer, `fit` throws StateError as it begins.
class ReduceLROnPlateau : public MonitorCallback {
 public:
  using Options = ReduceLROnPlateauOptions;

  /// Throws ValueError for an option outside its range.
  explicit ReduceLROnPlateau(Options options = {});

  const Variable& cooldown_counter() const { return cooldown_counter_; }

  void on_train_begin(Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  Config config() const override { return config_of(options_); }

 private:
  Options options_;
  Variable cooldown_counter_ = add_counter("cooldown_counter");
};

/// Sets the learning rate as each epoch begins, and logs it as "learning_rate".
class LearningRateScheduler : public Callback {
 public:
  using Schedule = std::function<double(std::int64_t epoch, double learning_rate)>;

  /// Throws ValueError if `schedule` is empty.
  explicit LearningRateScheduler(Schedule schedule, bool verbose = false);

  void on_epoch_begin(std::int64_t epoch, Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  bool wants_batch_logs(Phase /*phase*/) const override { return false; }

 private:
  Schedule schedule_;
  bool verbose_;
};

struct TerminateOnNaNOptions {
  /// Throws StateError instead, so that no other callback sees the epoch end.
  bool raise_error = false;

  Fields fields() { return {{"raise_error", raise_error}}; }
};

/// Stops training after the first batch whose loss is NaN or infinite.
class TerminateOnNaN : public Callback {
 public:
  using Options = TerminateOnNaNOptions;

  explicit TerminateOnNaN(Options options = {}) : options_(options) {}

  void on_train_batch_end(std::int64_t batch, Logs& logs) override;
  bool wants_batch_logs(Phase phase) const override { return phase == Phase::train; }
  Config config() const override { return config_of(options_); }

 private:
  Options options_;
};

struct LambdaCallbackOptions {
  std::function<void(std::int64_t epoch, Logs&)> on_epoch_begin{};
  std::function<void(std::int64_t epoch, Logs&)> on_epoch_end{};
  std::function<void(Logs&)> on_train_begin{};
  std::function<void(Logs&)> on_train_end{};
  std::function<void(std::int64_t batch, Logs&)> on_train_batch_begin{};
  std::function<void(std::int64_t batch, Logs&)> on_train_batch_end{};
};

/// A callback made of functions.
class LambdaCallback : public Callback {
 public:
  explicit LambdaCallback(LambdaCallbackOptions hooks) : hooks_(std::move(hooks)) {}

  void on_epoch_begin(std::int64_t epoch, Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_begin(Logs& logs) override;
  void on_train_end(Logs& logs) override;
  void on_train_batch_begin(std::int64_t batch, Logs& logs) override;
  void on_train_batch_end(std::int64_t batch, Logs& logs) override;
  bool wants_batch_logs(Phase phase) const override;

 private:
  LambdaCallbackOptions hooks_;
};

}  // namespace tideflow
