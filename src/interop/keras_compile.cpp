// What `compile` was given, to and from data.
#include <fmt/core.h>

#include "interop/keras_config.h"
#include "nn/stock_classes.h"
#include "runtime/nest_items.h"
#include "tideflow/interop/keras_host.h"
#include "train/model_training.h"

namespace tideflow {
namespace {

template <class Choice, class Describe>
Nest choices_as_data(const PerOutput<Choice>& given, const Nest& part, const Describe& describe) {
  if (part.is_none()) return part;
  if (part.kind() == Nest::Kind::static_value) return describe(given.at(part));
  std::vector<Nest> items;
  for (const Nest& item : part.items()) items.push_back(choices_as_data(given, item, describe));
  return with_items(part, std::move(items));
}

/// What a name resolves to bears that name.
template <class Choice>
Nest objectives_as_data(const PerOutput<Choice>& given) {
  return choices_as_data(given, given.structure(), [](const Choice& choice) {
    if (choice.object()) return to_option(choice.object());
    const auto made = choice.resolve({}, {});
    const Config config = made->config();
    return config.find("fn") != nullptr ? config.at("fn") : to_option(made->name());
  });
}

template <class Choice, class Read>
PerOutput<Choice> choices_from(const Nest& data, const Read& read) {
  if (data.is_none()) return {};
  if (data.kind() == Nest::Kind::static_value || data.find("class_name") != nullptr)
    return read(data);
  std::vector<PerOutput<Choice>> items;
  std::vector<std::pair<std::string, PerOutput<Choice>>> entries;
  for (const Nest& item : data.items()) items.push_back(choices_from<Choice>(item, read));
  for (const std::string& key : data.keys()) entries.emplace_back(key, items[entries.size()]);
  return entries.empty() ? PerOutput<Choice>::listed(items) : PerOutput<Choice>::named(entries);
}

template <class Choice, class Make>
PerOutput<Choice> objectives_from(const Nest& data, const Make& make) {
  return choices_from<Choice>(data, [&](const Nest& item) {
    const ClassConfig wanted = class_config_of(item);
    return item.kind() == Nest::Kind::dict ? Choice(make(wanted)) : Choice(wanted.class_name);
  });
}

}  // namespace

Config compile_arguments(const Model& model) {
  if (!model.compiled()) return {};
  const ModelAccess::Training& training = ModelAccess::training(model);
  const auto metrics = [&](bool is_weighted) {
    return training.compiled_metrics
               ? objectives_as_data(training.compiled_metrics->given(is_weighted))
               : Nest();
  };
  const PerOutput<double> weights = training.loss ? training.loss->weights() : PerOutput<double>();
  return Nest::dict({
      {"optimizer", to_option(training.optimizer)},
      {"loss", training.loss ? objectives_as_data(training.loss->losses()) : Nest()},
      {"loss_weights",
       choices_as_data(weights, weights.structure(), [](double x) { return to_option(x); })},
      {"metrics", metrics(false)},
      {"weighted_metrics", metrics(true)},
      {"run_eagerly", to_option(training.run_eagerly)},
  });
}

}  // namespace tideflow

namespace tideflow::keras {
namespace {

template <class Choice>
bool is_stock_objective(const std::string& name) {
  try {
    return static_cast<bool>(Choice(name).resolve({}, {}));
  } catch (const ValueError&) {
    return false;
  }
}

/// Keras 2 saves a metric that was given by name as a wrapper around its function.
Json unwrapped_metric(const Json& entry) {
  Json function = upgraded_function(entry["config"]["fn"], is_stock_objective<MetricChoice>);
  Json name = entry["config"].value("name", function);
  if (!function.is_string()) return function;
  if (name == "accuracy" || name == "acc" || name == function) return name;
  const Ref<Metric> metric = MetricChoice(function.get<std::string>()).resolve({}, {});
  return entry_for("keras.metrics", metric->class_name(), {{"name", name}});
}

template <class Choice>
Json upgraded_objectives(Json json) {
  constexpr bool kIsLoss = std::is_same_v<Choice, LossChoice>;
  if (json.is_string() || class_of(json) == "function") {
    return upgraded_function(json, is_stock_objective<Choice>);
  }
  if (class_of(json) == "__tuple__") return upgraded_objectives<Choice>(json["config"].at("value"));
  if (json.contains("class_name") && json.contains("items"))
    return upgraded_objectives<Choice>(json["items"]);
  if (!is_entry(json)) {
    if (!json.is_structured()) return json;
    for (Json& item : json) item = upgraded_objectives<Choice>(item);
    return json;
  }
  const std::string name = class_of(json);
  if (name == "MeanMetricWrapper" && json["config"].contains("fn") && json["config"].size() <= 3) {
    return unwrapped_metric(json);
  }
  // A legacy file does not say where a class is from, and losses and metrics have names in common.
  if (!json.contains("module") && is_stock_objective<Choice>(name))
    json["module"] = kIsLoss ? "keras.losses" : "keras.metrics";
  Json& config = json["config"];
  if (config.value("reduction", Json()) == "auto") config["reduction"] = "sum_over_batch_size";
  if (!is_custom(json) && !name.ends_with("Wrapper")) config.erase("fn");
  upgrade_model(json, "");
  return json;
}

/// In a legacy file of Keras 2, each of several outputs has put its name before those of its
/// metrics.
void drop_output_names(Json& metrics, const Json& outputs) {
  if (!metrics.is_array() || metrics.size() < 2 || metrics.size() != outputs.size()) return;
  // A dict's outputs are in the order of their keys.
  const nlohmann::json ends = outputs;
  auto end = ends.begin();
  for (Json& listed : metrics) {
    const nlohmann::json& history = *end++;
    if (!listed.is_array() || !history.is_array()) continue;
    const std::string prefix = history.at(0).get<std::string>() + "_";
    for (Json& metric : listed) {
      const std::string name = is_entry(metric) ? metric["config"].value("name", "") : "";
      if (name.starts_with(prefix)) metric["config"]["name"] = name.substr(prefix.size());
    }
  }
}

Json upgraded_optimizer(Json entry) {
  if (!is_entry(entry)) return entry;
  std::string name = class_of(entry);
  if (name == "LossScaleOptimizer" || name.ends_with("LossScaleOptimizerV3")) {
    return upgraded_optimizer(entry["config"].at("inner_optimizer"));
  }
  try {
    name = make_optimizer(name.starts_with("Custom>") ? name.substr(name.find('>') + 1) : name)
               ->class_name();
    if (!is_custom(entry)) entry = entry_for("keras.optimizers", name, entry["config"]);
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): it is the user's own.
  }
  Json config = entry["config"];
  if (config.contains("lr")) config["learning_rate"] = Json(config["lr"]);
  // In the older Nadam, `decay` belongs to the momentum.
  if (const double decay = config.value("decay", 0.0); decay != 0 && name != "Nadam") {
    config["learning_rate"] = entry_for("keras.optimizers.schedules", "InverseTimeDecay",
                                        {{"initial_learning_rate", config["learning_rate"]},
                                         {"decay_steps", 1},
                                         {"decay_rate", decay}});
  }
  for (const char* key : {"lr", "decay", "jit_compile", "is_legacy_optimizer"}) config.erase(key);
  entry["config"] = config;
  upgrade_model(entry, "");
  return entry;
}

}  // namespace

Json upgraded_compile_arguments(Json config, const Json& model) {
  if (!config.is_object() || config.empty()) return nullptr;
  if (config.contains("optimizer_config") && lists_layers(model) &&
      model["config"].contains("output_layers")) {
    for (const char* key : {"metrics", "weighted_metrics"})
      drop_output_names(config[key], model["config"]["output_layers"]);
  }
  const auto given = [&](const char* key) { return config.value(key, Json()); };
  Json weights = given("loss_weights");
  if (class_of(weights) == "__tuple__") weights = Json(weights["config"].at("value"));
  return {{"optimizer", upgraded_optimizer(config.value("optimizer_config", given("optimizer")))},
          {"loss", upgraded_objectives<LossChoice>(given("loss"))},
          {"loss_weights", weights},
          {"metrics", upgraded_objectives<MetricChoice>(given("metrics"))},
          {"weighted_metrics", upgraded_objectives<MetricChoice>(given("weighted_metrics"))},
          {"run_eagerly", given("run_eagerly") == true}};
}

void compile_from(Model& model, const Config& arguments) {
  CompileOptions options{.optimizer = Ref<Optimizer>()};
  if (const Nest& optimizer = arguments.at("optimizer"); !optimizer.is_none()) {
    const ClassConfig wanted = class_config_of(optimizer);
    options.optimizer = make_optimizer(wanted.class_name, wanted.config);
  }
  options.loss = objectives_from<LossChoice>(arguments.at("loss"), stock_loss);
  options.loss_weights = choices_from<double>(arguments.at("loss_weights"), [](const Nest& item) {
    double weight = 0;
    read_option(item, weight);
    return weight;
  });
  options.metrics = objectives_from<MetricChoice>(arguments.at("metrics"), stock_metric);
  options.weighted_metrics =
      objectives_from<MetricChoice>(arguments.at("weighted_metrics"), stock_metric);
  read_option(arguments.at("run_eagerly"), options.run_eagerly);
  model.compile(options);
}

}  // namespace tideflow::keras
