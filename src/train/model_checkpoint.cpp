#include <fmt/args.h>
#include <fmt/format.h>

#include <utility>

#include "core/chief.h"
#include "runtime/apply.h"
#include "tideflow/train/model.h"
#include "tideflow/train/saving_callbacks.h"

namespace tideflow {
namespace {

std::string filled_path(const std::string& pattern, std::int64_t epoch,
                        std::optional<std::int64_t> batch, const Logs& logs) {
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  values.push_back(fmt::arg("epoch", epoch + 1));
  if (batch) values.push_back(fmt::arg("batch", *batch + 1));
  for (const auto& [name, value] : logs) {
    if (const auto number = logged_number(value)) values.push_back(fmt::arg(name.c_str(), *number));
  }
  try {
    return fmt::vformat(pattern, values);
  } catch (const fmt::format_error& error) {
    fail<ValueError>("ModelCheckpoint", "cannot fill in \"{}\" ({}). It may name: epoch, {}{}.",
                     pattern, error.what(), batch ? "batch, " : "", logs.names());
  }
}

}  // namespace

Fields ModelCheckpointOptions::fields() {
  return {required("filepath", filepath),
          {"monitor", monitor},
          {"verbose", verbose},
          {"save_best_only", save_best_only},
          {"save_weights_only", save_weights_only},
          {"mode", mode},
          {"save_freq", save_freq},
          {"initial_value_threshold", initial_value_threshold}};
}

ModelCheckpoint::ModelCheckpoint(Options options)
    : MonitorCallback(options.monitor, options.mode, 0), options_(std::move(options)) {
  if (options_.filepath.empty()) fail<ValueError>("ModelCheckpoint", "the filepath is empty.");
  set_best(options_.initial_value_threshold);
}

void ModelCheckpoint::on_train_begin(Logs& logs) {
  const std::optional<double> so_far = best();
  MonitorCallback::on_train_begin(logs);
  set_best(so_far);
}

bool ModelCheckpoint::wants_batch_logs(Phase phase) const {
  return phase == Phase::train && options_.save_freq.is_due(model().steps_trained());
}

void ModelCheckpoint::on_epoch_begin(std::int64_t epoch, Logs& /*logs*/) { epoch_ = epoch; }

void ModelCheckpoint::on_epoch_end(std::int64_t epoch, Logs& logs) {
  epoch_ = epoch;
  if (!options_.save_freq.batches()) save(std::nullopt, logs);
}

void ModelCheckpoint::on_train_batch_end(std::int64_t batch, Logs& logs) {
  if (options_.save_freq.is_due(model().steps_trained())) save(batch, logs);
}

void ModelCheckpoint::save(std::optional<std::int64_t> batch, const Logs& logs) {
  const auto report = [&](const std::string& text) {
    if (options_.verbose) say_amid_epoch(fmt::format("Epoch {}: {}", epoch_ + 1, text));
  };
  const std::optional<double> value = options_.save_best_only ? monitored(logs) : std::nullopt;
  if (options_.save_best_only && !value) return;
  if (value && !improves(*value, best())) {
    return report(
        fmt::format("{} did not improve on {:.5f}", options_.monitor, best().value_or(*value)));
  }
  const std::string path = filled_path(options_.filepath, epoch_, batch, logs);
  if (is_chief_process())
    options_.save_weights_only ? model().save_weights(path) : model().save(path);
  if (value) set_best(value);
  report(value ? fmt::format("{} improved to {:.5f}, saved {}", options_.monitor, *value, path)
               : "saved " + path);
}

}  // namespace tideflow
