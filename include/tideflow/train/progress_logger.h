#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/summary/progress_bar.h"
#include "tideflow/train/callback.h"

namespace tideflow {

/// Shows the progress of a run as its `params().verbose` asks: a line for each epoch, which with 1
/// is redrawn on the way. A prediction that ends within half a second shows nothing.
class ProgbarLogger : public Callback {
 public:
  explicit ProgbarLogger(Console console = {}) : console_(std::move(console)) {}

  void set_model(Model* model) override;

  void on_train_begin(Logs& logs) override;
  void on_train_end(Logs& logs) override;
  void on_epoch_begin(std::int64_t epoch, Logs& logs) override;
  void on_train_batch_end(std::int64_t batch, Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;

  void on_test_begin(Logs& logs) override;
  void on_test_batch_end(std::int64_t batch, Logs& logs) override;
  void on_test_end(Logs& logs) override;

  void on_predict_begin(Logs& logs) override;
  void on_predict_batch_end(std::int64_t batch, Logs& logs) override;
  void on_predict_end(Logs& logs) override;

  bool wants_batch_logs(Phase phase) const override;
  Turn turn(const Logs& /*logs*/) const override { return Turn::last; }

 private:
  using Clock = std::chrono::steady_clock;

  void start(Phase phase);
  void open_bar(std::string label);
  void advance(Phase phase, std::int64_t batch, const Logs& logs);
  void finish(const Logs& logs);

  Console console_;
  /// Of the run that is being shown. Validation is part of training.
  std::optional<Phase> phase_;
  Clock::time_point start_;
  std::int64_t done_ = 0;
  /// What the last epoch took, for data of unknown length.
  std::optional<std::int64_t> counted_steps_;
  std::unique_ptr<ProgressBar> bar_;
};

}  // namespace tideflow
