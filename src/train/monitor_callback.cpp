// What the callbacks that follow a logged value share.
#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "tideflow/nn/metric.h"
#include "tideflow/runtime/context.h"
#include "tideflow/train/callbacks.h"
#include "tideflow/train/model.h"

namespace tideflow {
namespace {

constexpr double kNoBest = std::numeric_limits<double>::quiet_NaN();

/// With several outputs, the logs put an output's name before a metric's.
bool is_logged_as(std::string_view logged, const std::string& name) {
  return logged == name || logged.ends_with("_" + name);
}

/// The metric with the longest name that fits. Null if there is none.
const Metric* metric_logged_as(const Model& model, std::string_view logged) {
  std::vector<Ref<Module>> candidates;
  for (const Ref<Metric>& metric : model.metrics()) {
    candidates.emplace_back(metric);
    for (const Ref<Module>& part : metric->submodules()) candidates.push_back(part);
  }
  const Metric* found = nullptr;
  for (const Ref<Module>& candidate : candidates) {
    const auto* metric = dynamic_cast<const Metric*>(candidate.get());
    if (metric == nullptr || !is_logged_as(logged, metric->name())) continue;
    if (found == nullptr || metric->name().size() > found->name().size()) found = metric;
  }
  return found;
}

}  // namespace

MonitorCallback::MonitorCallback(std::string monitor, MonitorMode mode, double min_delta)
    : monitor_(std::move(monitor)), mode_(mode), min_delta_(std::abs(min_delta)) {
  const EagerScope eager;
  best_ = add("best", Variable(scalar(kNoBest, float64), {.name = "best", .trainable = false}));
  wait_ = add_counter("wait");
}

Variable MonitorCallback::add_counter(const std::string& name) {
  return add(name, Variable([] { return scalar(0, int64); }, {.name = name, .trainable = false}));
}

std::optional<double> MonitorCallback::best() const {
  const auto value = best_.value().item<double>();
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

void MonitorCallback::set_best(std::optional<double> value) {
  best_.assign(scalar(value.value_or(kNoBest), float64));
}

void MonitorCallback::on_train_begin(Logs& /*logs*/) {
  set_best(std::nullopt);
  wait_.assign(0);
  rises_.reset();
  reported_ = false;
}

Callback::Turn MonitorCallback::turn(const Logs& logs) const {
  return logs.contains(monitor_) ? Turn::as_listed : Turn::after_others;
}

std::optional<double> MonitorCallback::monitored(const Logs& logs) {
  const Nest* value = logs.find(monitor_);
  if (value != nullptr && !value->is_none()) return logs.at(monitor_);
  if (!std::exchange(reported_, true)) {
    warn(fmt::format("{} monitors \"{}\", which is not in the logs. They have: {}.", class_name(),
                     monitor_, logs.names()));
  }
  return std::nullopt;
}

bool MonitorCallback::improves(double value, std::optional<double> reference) {
  if (!rises_) rises_ = should_rise();
  if (!reference) return !std::isnan(value);
  return *rises_ ? value - min_delta_ > *reference : value + min_delta_ < *reference;
}

bool MonitorCallback::should_rise() const {
  if (mode_ != MonitorMode::automatic) return mode_ == MonitorMode::max;
  if (is_logged_as(monitor_, "loss")) return false;
  const Metric* metric = has_model() ? metric_logged_as(model(), monitor_) : nullptr;
  if (metric != nullptr && metric->improvement() != Improvement::unknown) {
    return metric->improvement() == Improvement::up;
  }
  if (is_logged_as(monitor_, "accuracy") || is_logged_as(monitor_, "acc")) return true;
  const std::string doubt =
      fmt::format("{} cannot tell whether \"{}\" should rise or fall", class_name(), monitor_);
  if (metric == nullptr) throw ValueError(doubt + ". Set `mode` to \"min\" or \"max\".");
  // Programs rely on Keras doing this for their own metric functions.
  warn(doubt + ", and takes lower as better. Set `mode` to \"min\" or \"max\".");
  return false;
}

}  // namespace tideflow
