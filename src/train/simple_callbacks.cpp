#include <fmt/core.h>

#include <cmath>

#include "tideflow/train/callbacks.h"
#include "tideflow/train/model.h"

namespace tideflow {

void TerminateOnNaN::on_train_batch_end(std::int64_t batch, Logs& logs) {
  if (!logs.contains("loss") || std::isfinite(logs.at("loss"))) return;
  if (options_.raise_error) {
    throw StateError(
        fmt::format("TerminateOnNaN: the loss is NaN or infinite at batch {}.", batch));
  }
  say_amid_epoch(fmt::format("Batch {}: Invalid loss, terminating training", batch));
  model().set_stop_training(true);
}

void LambdaCallback::on_epoch_begin(std::int64_t epoch, Logs& logs) {
  if (hooks_.on_epoch_begin) hooks_.on_epoch_begin(epoch, logs);
}

void LambdaCallback::on_epoch_end(std::int64_t epoch, Logs& logs) {
  if (hooks_.on_epoch_end) hooks_.on_epoch_end(epoch, logs);
}

void LambdaCallback::on_train_begin(Logs& logs) {
  if (hooks_.on_train_begin) hooks_.on_train_begin(logs);
}

void LambdaCallback::on_train_end(Logs& logs) {
  if (hooks_.on_train_end) hooks_.on_train_end(logs);
}

void LambdaCallback::on_train_batch_begin(std::int64_t batch, Logs& logs) {
  if (hooks_.on_train_batch_begin) hooks_.on_train_batch_begin(batch, logs);
}

void LambdaCallback::on_train_batch_end(std::int64_t batch, Logs& logs) {
  if (hooks_.on_train_batch_end) hooks_.on_train_batch_end(batch, logs);
}

bool LambdaCallback::wants_batch_logs(Phase phase) const {
  return phase == Phase::train && hooks_.on_train_batch_end != nullptr;
}

}  // namespace tideflow
