#include "tideflow/train/compiled_metrics.h"

#include <algorithm>
#include <utility>

#include "distribute/batch_losses.h"
#include "distribute/collectives.h"
#include "runtime/apply.h"
#include "runtime/replica.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/example_matching.h"
#include "train/model_outputs.h"

namespace tideflow {
namespace {

using MetricChoices = std::vector<const MetricChoice*>;

void list_metric_choices(const PerOutput<MetricChoice>& given, const Nest& part,
                         MetricChoices& choices) {
  if (part.kind() == Nest::Kind::static_value && !part.is_none()) {
    choices.push_back(&given.at(part));
  }
  for (const Nest& item : part.items()) list_metric_choices(given, item, choices);
}

std::vector<MetricChoices> metrics_by_output(const PerOutput<MetricChoice>& given,
                                             const ModelOutputs& outputs,
                                             std::string_view argument) {
  std::vector<MetricChoices> choices(outputs.size());
  if (given.empty()) return choices;
  const bool is_shared = given.structure().kind() == Nest::Kind::static_value;
  if (is_shared && outputs.size() > 1) {
    throw ValueError(
        fmt::format("`{}` must be a list or a dict, with an entry for each of the "
                    "model's {} outputs.",
                    argument, outputs.size()));
  }
  const std::vector<Nest> parts = outputs.size() == 1 ? std::vector<Nest>(1, given.structure())
                                                      : outputs.match(given.structure(), argument);
  for (std::size_t i = 0; i < parts.size(); ++i) list_metric_choices(given, parts[i], choices[i]);
  return choices;
}

}  // namespace

CompiledMetrics::CompiledMetrics(PerOutput<MetricChoice> metrics,
                                 PerOutput<MetricChoice> weighted_metrics,
                                 std::vector<std::string> output_names)
    : Metric({.name = "compile_metrics"}),
      given_{std::move(metrics), std::move(weighted_metrics)},
      output_names_(std::move(output_names)) {}

void CompiledMetrics::update(const Nest& y_true, const Nest& y_pred, const Nest& sample_weight) {
  if (!is_built_) build(y_true, y_pred);
  const ModelOutputs outputs(y_pred, output_names_);
  std::vector<bool> is_measured(outputs.size());
  for (const Part& part : parts_) {
    if (part.output >= outputs.size()) {
      throw ValueError(fmt::format("The metric \"{}\" is for output {}, but now there are {}.",
                                   part.log_name, part.output, outputs.size()));
    }
    is_measured[part.output] = true;
  }
  const Tensors targets = outputs.targets(y_true, is_measured);
  const Tensors weights = outputs.weights(sample_weight);
  for (const Part& part : parts_) {
    const Tensor& labels = targets[part.output];
    const Tensor& predictions = outputs[part.output].value;
    const Tensor weight = part.is_weighted ? weights[part.output] : Tensor();
    const auto update = [&](const auto&... compared) {
      const ExampleMatching matching(compared...);
      part.metric->update_state(compared...);
      return Tensor();
    };
    if (distribute::in_split_step() && !part.metric->adds_up()) {
      distribute::compare_whole_batch(labels, predictions, weight, update);
      distribute::agree_on_variables([&] { return part.metric->state_variables(); });
    } else {
      update(labels, predictions, weight);
    }
  }
}

void CompiledMetrics::update_state(const Tensor& y_true, const Tensor& y_pred,
                                   const Tensor& sample_weight) {
  update(y_true, y_pred, sample_weight);
}

void CompiledMetrics::build(const Nest& y_true, const Nest& y_pred) {
  const ModelOutputs outputs(y_pred, output_names_);
  const std::array choices = {metrics_by_output(given_[0], outputs, "metrics"),
                              metrics_by_output(given_[1], outputs, "weighted_metrics")};
  std::vector<bool> is_measured(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    is_measured[i] = !choices[0][i].empty() || !choices[1][i].empty();
  }
  const Tensors targets = outputs.targets(y_true, is_measured);

  std::vector<Part> parts;
  const auto add_part = [&](const MetricChoice& choice, std::size_t output, bool is_weighted) {
    const Ref<Metric> metric =
        choice.resolve(targets[output].shape(), outputs[output].value.shape());
    if (!choice.object()) add(std::to_string(parts.size()), metric);
    const bool has_prefix = outputs.size() > 1 && !outputs[output].name.empty();
    Part part{metric.get(), output, is_weighted, has_prefix ? outputs[output].name + "_" : "", ""};
    part.log_name = free_log_name(part, parts);
    parts.push_back(std::move(part));
  };
  create_variables([&] {
    for (const bool is_weighted : {false, true}) {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        for (const MetricChoice* choice : choices[is_weighted ? 1 : 0][i]) {
          add_part(*choice, i, is_weighted);
        }
      }
    }
  });
  parts_ = std::move(parts);
  is_built_ = true;
  const EagerScope once;
  const OutsideReplica for_all;
  if (owes_reset_) reset_state();
}

std::string CompiledMetrics::free_log_name(const Part& part, const std::vector<Part>& earlier) {
  const auto is_taken = [&](const std::string& name) {
    return name == "loss" || std::any_of(earlier.begin(), earlier.end(),
                                         [&](const Part& other) { return other.log_name == name; });
  };
  std::string stem = part.prefix + part.metric->name();
  if (part.is_weighted && is_taken(stem)) stem = part.prefix + "weighted_" + part.metric->name();
  std::string name = stem;
  for (int turn = 1; is_taken(name); ++turn) name = fmt::format("{}_{}", stem, turn);
  return name;
}

Nest CompiledMetrics::result() const {
  std::vector<std::pair<std::string, Nest>> results;
  results.reserve(parts_.size());
  for (const Part& part : parts_) results.emplace_back(part.log_name, part.metric->result());
  return Nest::dict(std::move(results));
}

void CompiledMetrics::reset_state() {
  owes_reset_ = holds_restored_values();
  for (const Member& member : members()) {
    dynamic_cast<Metric&>(*std::get<Ref<Module>>(member.value)).reset_state();
  }
}

std::vector<Ref<Metric>> CompiledMetrics::metrics() const {
  std::vector<Ref<Metric>> metrics;
  metrics.reserve(parts_.size());
  for (const Part& part : parts_) metrics.emplace_back(*part.metric);
  return metrics;
}

std::vector<std::string> CompiledMetrics::plain_names() const {
  std::vector<std::string> names;
  for (const Part& part : parts_) {
    if (part.prefix.empty()) names.push_back(part.log_name);
  }
  return names;
}

std::vector<Member> CompiledMetrics::members() const {
  std::vector<Member> members = Metric::members();
  std::size_t count = 0;
  CompiledMetrics::visit_refs([&](Module& metric) {
    members.emplace_back(fmt::format("given/{}", count++), Ref<Module>(metric));
  });
  return members;
}

void CompiledMetrics::visit_refs(const std::function<void(Module&)>& visit) const {
  for (const PerOutput<MetricChoice>& given : given_) {
    for (const MetricChoice& choice : given.choices()) {
      if (choice.object()) visit(*choice.object());
    }
  }
}

void CompiledMetrics::clear_refs() {
  parts_.clear();
  const auto dropped = std::exchange(given_, {});
  Metric::clear_refs();
}

}  // namespace tideflow
