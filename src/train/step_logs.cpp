#include "train/step_logs.h"

#include <algorithm>

#include "runtime/apply.h"
#include "tideflow/train/compiled_metrics.h"

namespace tideflow {
namespace {

std::vector<std::string> sorted_result_keys(const Nest& results) {
  std::vector<std::string> keys = results.keys();
  std::sort(keys.begin(), keys.end());
  return keys;
}

void add_step_results(Logs& logs, const Nest& results) {
  for (const std::string& key : sorted_result_keys(results)) {
    const Nest& value = results.at(key);
    if (value.kind() == Nest::Kind::dict) {
      add_step_results(logs, value);
    } else {
      logs.set(key, value);
    }
  }
}

}  // namespace

Logs logs_of_step(const Nest& results) {
  if (results.kind() != Nest::Kind::dict && !results.is_none()) {
    throw ValueError(fmt::format("`train_step` and `test_step` must return a dict of logs, not {}.",
                                 to_string(results)));
  }
  Logs logs;
  add_step_results(logs, results);
  return logs;
}

bool reports_metrics(const Model& model, const Nest& results) {
  return sorted_result_keys(model.get_metrics_result()) == sorted_result_keys(results);
}

Logs logs_of_epoch(const Model& model, const Nest& last_results) {
  return logs_of_step(reports_metrics(model, last_results) ? model.get_metrics_result()
                                                           : last_results);
}

Logs in_order_of_metrics(const Model& model, const Logs& logs) {
  Logs ordered;
  for (const Ref<Metric>& metric : model.metrics()) {
    const auto* compiled = dynamic_cast<const CompiledMetrics*>(metric.get());
    for (const std::string& name :
         compiled != nullptr ? compiled->plain_names() : std::vector{metric->name()}) {
      if (const Nest* value = logs.find(name)) ordered.set(name, *value);
    }
  }
  for (const auto& [name, value] : logs) ordered.set(name, value);
  return ordered;
}

}  // namespace tideflow
