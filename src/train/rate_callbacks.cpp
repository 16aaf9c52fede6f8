// The callbacks that change the learning rate.
#include <fmt/core.h>

#include <algorithm>

#include "tideflow/nn/optimizer_base.h"
#include "tideflow/train/callbacks.h"
#include "tideflow/train/model.h"

namespace tideflow {
namespace {

/// Throws StateError unless there is an optimizer whose rate can be set.
Optimizer& adjustable_optimizer(const Callback& callback) {
  Optimizer* optimizer = callback.model().optimizer();
  if (optimizer != nullptr && optimizer->has_learning_rate_variable()) return *optimizer;
  throw StateError(fmt::format(
      "{} sets the learning rate, so the model needs an optimizer whose `learning_rate` is a "
      "number, and not a schedule or a function.",
      callback.class_name()));
}

double present_rate(const Callback& callback) {
  return adjustable_optimizer(callback).current_learning_rate().item<double>();
}

}  // namespace

Fields ReduceLROnPlateauOptions::fields() {
  return {{"monitor", monitor},   {"factor", factor}, {"patience", patience},
          {"verbose", verbose},   {"mode", mode},     {"min_delta", min_delta},
          {"cooldown", cooldown}, {"min_lr", min_lr}};
}

ReduceLROnPlateau::ReduceLROnPlateau(Options options)
    : MonitorCallback(options.monitor, options.mode, options.min_delta),
      options_(std::move(options)) {
  if (!(options_.factor >= 0 && options_.factor < 1)) {
    throw ValueError(
        fmt::format("ReduceLROnPlateau: factor must lie in [0, 1), but is {}.", options_.factor));
  }
  if (options_.patience < 0 || options_.cooldown < 0 || !(options_.min_lr >= 0)) {
    throw ValueError(
        fmt::format("ReduceLROnPlateau: patience, cooldown and min_lr cannot be negative, but are "
                    "{}, {} and {}.",
                    options_.patience, options_.cooldown, options_.min_lr));
  }
}

void ReduceLROnPlateau::on_train_begin(Logs& logs) {
  adjustable_optimizer(*this);  // Better to fail now than after hours of improvement.
  MonitorCallback::on_train_begin(logs);
  cooldown_counter_.assign(0);
}

void ReduceLROnPlateau::on_epoch_end(std::int64_t epoch, Logs& logs) {
  const double rate = present_rate(*this);
  logs.set("learning_rate", rate);
  const std::optional<double> value = monitored(logs);
  if (!value) return;

  const auto cooling = cooldown_counter_.value().item<std::int64_t>();
  if (cooling > 0) cooldown_counter_.assign(cooling - 1);
  const bool is_best = improves(*value, best());
  if (is_best) set_best(value);
  if (is_best || cooling > 1) return wait().assign(0);

  const std::int64_t waited = wait().value().item<std::int64_t>() + 1;
  wait().assign(waited);
  // The rate is kept as float32, so it may have stopped just above `min_lr`.
  if (waited < options_.patience || rate <= static_cast<float>(options_.min_lr)) return;
  const double lower = std::max(rate * options_.factor, options_.min_lr);
  adjustable_optimizer(*this).set_learning_rate(lower);
  cooldown_counter_.assign(options_.cooldown);
  wait().assign(0);
  if (!options_.verbose) return;
  say_amid_epoch(fmt::format("Epoch {}: ReduceLROnPlateau reducing learning rate to {:.6g}.",
                             epoch + 1, lower));
}

LearningRateScheduler::LearningRateScheduler(Schedule schedule, bool verbose)
    : schedule_(std::move(schedule)), verbose_(verbose) {
  if (!schedule_) throw ValueError("LearningRateScheduler needs a function as its schedule.");
}

void LearningRateScheduler::on_epoch_begin(std::int64_t epoch, Logs& /*logs*/) {
  const double rate = schedule_(epoch, present_rate(*this));
  adjustable_optimizer(*this).set_learning_rate(rate);
  if (!verbose_) return;
  say(fmt::format("Epoch {}: LearningRateScheduler setting learning rate to {:.6g}.", epoch + 1,
                  rate));
}

void LearningRateScheduler::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) {
  logs.set("learning_rate", present_rate(*this));
}

}  // namespace tideflow
