#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/runtime/module.h"
#include "tideflow/summary/progress_bar.h"
#include "tideflow/train/logs.h"

namespace tideflow {

class Model;
class RunState;

/// Which of `fit`, `evaluate` and `predict` takes a step. Validation is `test`.
enum class Phase : std::uint8_t { train, test, predict };

/// What a callback is told about the run.
struct CallbackParams {
  /// 0 shows nothing, 1 a progress bar, and 2 one line for each epoch.
  std::int64_t verbose = 0;
  std::int64_t epochs = 1;
  /// In each epoch, if that is known.
  std::optional<std::int64_t> steps{};
};

/// Watches and steers `fit`, `evaluate` and `predict`. Epochs and batches count from 0. A hook may
/// add to the logs, and what it throws reaches the caller.
class Callback : public Module {
 public:
  /// When a callback's `on_epoch_end` runs among those of a list.
  enum class Turn : std::uint8_t { as_listed, after_others, last };

  /// Throws StateError outside a run.
  Model& model() const;
  bool has_model() const { return model_ != nullptr; }
  bool is_in_list() const { return !loans_.empty(); }
  const CallbackParams& params() const { return params_; }
  /// The callback does not own the model.
  virtual void set_model(Model* model) { model_ = model; }
  virtual void set_params(const CallbackParams& params) { params_ = params; }

  virtual void on_train_begin(Logs& /*logs*/) {}
  virtual void on_train_end(Logs& /*logs*/) {}
  virtual void on_test_begin(Logs& /*logs*/) {}
  virtual void on_test_end(Logs& /*logs*/) {}
  virtual void on_predict_begin(Logs& /*logs*/) {}
  virtual void on_predict_end(Logs& /*logs*/) {}

  virtual void on_epoch_begin(std::int64_t /*epoch*/, Logs& /*logs*/) {}
  virtual void on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) {}

  virtual void on_train_batch_begin(std::int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_train_batch_end(std::int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_test_batch_begin(std::int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_test_batch_end(std::int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_predict_batch_begin(std::int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_predict_batch_end(std::int64_t /*batch*/, Logs& /*logs*/) {}

  /// Asked after each batch. If no callback wants them, the batch's end gets empty logs, which
  /// saves reading the metrics.
  virtual bool wants_batch_logs(Phase /*phase*/) const { return true; }
  /// Lets a callback wait for values that others add to the logs.
  virtual Turn turn(const Logs& /*logs*/) const { return Turn::as_listed; }

 protected:
  /// Where the callback's own messages go.
  virtual ProgressBarOptions console() const { return standard_output(); }
  void say(const std::string& line) const;
  /// The same, but first ends the line of a progress bar that is being drawn.
  void say_amid_epoch(const std::string& line) const;

  /// A model that holds a callback still has only its own weights.
  bool is_part_of_parent() const override { return false; }

 private:
  friend class CallbackList;

  /// What the callback had before a list took it, as when it evaluates a model in a hook.
  struct Loan {
    const Callback* list;
    Model* outer_model;
    CallbackParams outer_params;
  };

  // For the stock callbacks. The first two come after all callbacks have seen the beginning of
  // `fit`, and the end of a batch, an epoch or the `fit`. The last comes however a run ends.
  virtual void on_run_start(RunState& /*run*/) {}
  virtual void on_run_settled(RunState& /*run*/) {}
  virtual void on_run_exit() noexcept {}
  // These two come closest around a step of training or evaluation, and nest.
  virtual void on_step_start(Phase /*phase*/) {}
  virtual void on_step_stop() noexcept {}

  void leave(const Callback& list) noexcept;

  Model* model_ = nullptr;
  CallbackParams params_;
  std::vector<Loan> loans_;
};

using Callbacks = std::vector<Ref<Callback>>;

/// Keeps the logs of each epoch. `fit` returns one.
class History : public Callback {
 public:
  /// The numbers of the epochs, and their logs.
  const std::vector<std::int64_t>& epochs() const { return epochs_; }
  const std::vector<Logs>& logs() const { return logs_; }
  /// From each epoch that has the name. Throws ValueError if none has, or if it is no number.
  std::vector<double> values(std::string_view name) const;

  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  bool wants_batch_logs(Phase /*phase*/) const override { return false; }
  Turn turn(const Logs& /*logs*/) const override { return Turn::last; }

 private:
  std::vector<std::int64_t> epochs_;
  std::vector<Logs> logs_;
};

/// Says where text goes, by the fields `write`, `interactive` and `columns`. It is asked only once
/// there is something to show. Empty means standard output.
using Console = std::function<ProgressBarOptions()>;

struct CallbackListOptions {
  /// Must outlive the list.
  Model* model = nullptr;
  /// With `verbose` above 0 the list shows progress. Throws ValueError unless that is 0, 1 or 2.
  CallbackParams params{};
  /// Adds a `History`, unless there is one among the callbacks.
  bool add_history = false;
  Console console{};
};

/// Passes each hook on to some callbacks, and lends them a model for as long as it lives.
class CallbackList : public Callback {
 public:
  explicit CallbackList(const Callbacks& callbacks, const CallbackListOptions& options = {});
  ~CallbackList() override;

  /// Throws ValueError for a null reference.
  void append(const Ref<Callback>& callback);
  Callbacks callbacks() const;
  /// Null if there is none.
  Ref<History> history() const;

  void set_model(Model* model) override;
  void set_params(const CallbackParams& params) override;

  void on_train_begin(Logs& logs) override;
  void on_train_end(Logs& logs) override;
  void on_test_begin(Logs& logs) override;
  void on_test_end(Logs& logs) override;
  void on_predict_begin(Logs& logs) override;
  void on_predict_end(Logs& logs) override;
  void on_epoch_begin(std::int64_t epoch, Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_batch_begin(std::int64_t batch, Logs& logs) override;
  void on_train_batch_end(std::int64_t batch, Logs& logs) override;
  void on_test_batch_begin(std::int64_t batch, Logs& logs) override;
  void on_test_batch_end(std::int64_t batch, Logs& logs) override;
  void on_predict_batch_begin(std::int64_t batch, Logs& logs) override;
  void on_predict_batch_end(std::int64_t batch, Logs& logs) override;

  bool wants_batch_logs(Phase phase) const override;
  void clear_refs() override;

  /// For `fit` alone.
  void on_run_start(RunState& run) override;
  void on_run_settled(RunState& run) override;

 private:
  void stop_step() noexcept;
  void end_run() noexcept;

  /// The children, in order.
  std::vector<Callback*> callbacks_;
};

}  // namespace tideflow
