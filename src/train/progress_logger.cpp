#include "tideflow/train/progress_logger.h"

#include <fmt/core.h>

#include <string>

#include "core/chief.h"

namespace tideflow {
namespace {

/// Programs predict in loops, where a line for each call would bury their own output.
constexpr std::chrono::milliseconds kQuietPrediction{500};

ProgressBar::Values shown_values(const Logs& logs) {
  ProgressBar::Values values;
  for (const auto& [name, value] : logs) {
    if (const std::optional<double> number = logged_number(value)) {
      values.emplace_back(name, *number);
    }
  }
  return values;
}

}  // namespace

void ProgbarLogger::set_model(Model* model) {
  Callback::set_model(model);
  bar_.reset();
  phase_.reset();
}

void ProgbarLogger::on_train_begin(Logs& /*logs*/) {
  phase_ = Phase::train;
  counted_steps_.reset();
}

void ProgbarLogger::on_train_end(Logs& /*logs*/) { phase_.reset(); }

void ProgbarLogger::on_epoch_begin(std::int64_t epoch, Logs& /*logs*/) {
  start(Phase::train);
  open_bar(fmt::format("Epoch {}/{}", epoch + 1, params().epochs));
}

void ProgbarLogger::on_train_batch_end(std::int64_t batch, Logs& logs) {
  advance(Phase::train, batch, logs);
}

void ProgbarLogger::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) {
  counted_steps_ = done_;
  finish(logs);
}

void ProgbarLogger::on_test_begin(Logs& /*logs*/) {
  if (phase_ == Phase::train) return;
  start(Phase::test);
  open_bar("");
}

void ProgbarLogger::on_test_batch_end(std::int64_t batch, Logs& logs) {
  advance(Phase::test, batch, logs);
}

void ProgbarLogger::on_test_end(Logs& logs) {
  if (phase_ == Phase::test) finish(logs);
}

void ProgbarLogger::on_predict_begin(Logs& /*logs*/) { start(Phase::predict); }

void ProgbarLogger::on_predict_batch_end(std::int64_t batch, Logs& /*logs*/) {
  if (!bar_ && Clock::now() - start_ >= kQuietPrediction) open_bar("");
  advance(Phase::predict, batch, {});
}

void ProgbarLogger::on_predict_end(Logs& /*logs*/) { finish({}); }

bool ProgbarLogger::wants_batch_logs(Phase phase) const {
  return phase == phase_ && phase != Phase::predict && bar_ && bar_->is_due();
}

void ProgbarLogger::start(Phase phase) {
  bar_.reset();
  phase_ = phase;
  start_ = Clock::now();
  done_ = 0;
}

void ProgbarLogger::open_bar(std::string label) {
  if (params().verbose == 0 || !is_chief_process()) return;
  ProgressBarOptions options = console_ ? console_() : standard_output();
  options.label = std::move(label);
  options.start = start_;
  options.unit = "step";
  if (params().verbose == 2) {
    options.interactive = false;
    options.interval = std::chrono::duration<double>::max();
  }
  const bool is_counted = !params().steps && phase_ == Phase::train;
  bar_ = std::make_unique<ProgressBar>(is_counted ? counted_steps_ : params().steps,
                                       std::move(options));
}

void ProgbarLogger::advance(Phase phase, std::int64_t batch, const Logs& logs) {
  if (phase != phase_) return;
  done_ = batch + 1;
  // A redraw may have come due since `wants_batch_logs` was asked. It then waits for one step.
  const bool has_logs = phase == Phase::predict || !logs.empty();
  if (!bar_) return;
  if (has_logs && bar_->is_due()) {
    bar_->update(done_, shown_values(logs));
  } else {
    bar_->count(done_);
  }
}

void ProgbarLogger::finish(const Logs& logs) {
  if (bar_) bar_->finish(shown_values(logs));
  bar_.reset();
  if (phase_ != Phase::train) phase_.reset();
}

}  // namespace tideflow
