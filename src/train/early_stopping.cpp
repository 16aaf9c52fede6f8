#include <fmt/core.h>

#include "nn/slots.h"
#include "tideflow/train/callbacks.h"
#include "tideflow/train/model.h"

namespace tideflow {

/// The copies are slots, so a checkpoint files each under the path of its weight.
class EarlyStopping::WeightCopies : public Module {
 public:
  void take(const Module& model) {
    for (const Variable& weight : model.variables()) {
      if (weight.dtype() != DType::string) slot(weight, "value").assign(weight);
    }
  }

  void give_back(const Module& model) const {
    for (const Variable& weight : model.variables()) {
      const Variable copy = existing_slot(*this, weight, "value");
      if (copy.defined()) weight.assign(copy);
    }
  }

  bool empty() const { return members().empty(); }

 protected:
  std::vector<std::string> slot_names() const override { return {"value"}; }
  bool is_part_of_parent() const override { return false; }
};

Fields EarlyStoppingOptions::fields() {
  return {{"monitor", monitor},
          {"min_delta", min_delta},
          {"patience", patience},
          {"verbose", verbose},
          {"mode", mode},
          {"baseline", baseline},
          {"restore_best_weights", restore_best_weights},
          {"start_from_epoch", start_from_epoch}};
}

EarlyStopping::EarlyStopping(Options options)
    : MonitorCallback(options.monitor, options.mode, options.min_delta),
      options_(std::move(options)) {
  if (options_.patience < 0) {
    throw ValueError(fmt::format("EarlyStopping: patience cannot be {}.", options_.patience));
  }
  forget_weights();
}

void EarlyStopping::forget_weights() {
  if (!options_.restore_best_weights) return;
  if (copies_ != nullptr) remove("best_weights");
  copies_ = &add("best_weights", WeightCopies());
}

Variables EarlyStopping::best_weights() const {
  return copies_ != nullptr ? copies_->variables() : Variables();
}

void EarlyStopping::on_train_begin(Logs& logs) {
  MonitorCallback::on_train_begin(logs);
  stopped_epoch_.assign(0);
  best_epoch_.assign(0);
  forget_weights();
}

void EarlyStopping::on_epoch_end(std::int64_t epoch, Logs& logs) {
  const std::optional<double> value = monitored(logs);
  if (!value || epoch < options_.start_from_epoch) return;
  const bool is_best = improves(*value, best());
  // If no epoch improves, the first one's weights are the best that there are.
  if (is_best || (copies_ != nullptr && copies_->empty())) {
    best_epoch_.assign(epoch);
    if (copies_ != nullptr) copies_->take(model());
  }
  const auto waited = wait().value().item<std::int64_t>() + 1;
  wait().assign(is_best && improves(*value, options_.baseline) ? 0 : waited);
  if (is_best) {
    set_best(value);
  } else if (waited >= options_.patience && epoch > 0) {
    stopped_epoch_.assign(epoch);
    model().set_stop_training(true);
  }
}

void EarlyStopping::on_train_end(Logs& /*logs*/) {
  const auto stopped = stopped_epoch_.value().item<std::int64_t>();
  if (options_.verbose && stopped > 0) say(fmt::format("Epoch {}: early stopping", stopped + 1));
  if (copies_ == nullptr || copies_->empty()) return;
  copies_->give_back(model());
  if (!options_.verbose) return;
  say(fmt::format("Restored the weights of the best epoch: {}.",
                  best_epoch_.value().item<std::int64_t>() + 1));
}

}  // namespace tideflow
