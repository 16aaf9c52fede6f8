// Brings the calls of a functional model, from all versions of Keras, into one form.
#include <fmt/core.h>

#include <map>
#include <utility>

#include "interop/keras_config.h"
#include "nn/keras_ops.h"
#include "nn/op_config.h"
#include "tideflow/ops/math.h"

namespace tideflow::keras {
namespace {

/// [layer, call, output], which in Keras 2 the call's named arguments may follow.
bool is_history(const Json& json) {
  return json.is_array() && (json.size() == 3 || json.size() == 4) && json[0].is_string() &&
         json[1].is_number_integer() && std::in_range<std::int32_t>(json[1].get<std::int64_t>());
}

/// Reads the calls of Keras 2, where a list of histories stands for the first argument.
class OlderCalls {
 public:
  explicit OlderCalls(const Json& config) {
    for (const Json& layer : config.at("layers")) note_turns(layer.at("inbound_nodes"));
    note_turns(config.at("output_layers"));
  }

  Json node(const Json& older, const std::string& class_name) const {
    Json named = Json::object();
    Json inputs = tensors(older, &named);
    if (!is_history(older) && inputs.is_array() && inputs.size() == 1) inputs = Json(inputs[0]);
    if (is_recurrent(class_name) && inputs.is_array() && !inputs.empty()) {
      named["initial_state"] = Json(inputs.begin() + 1, inputs.end());
      inputs = Json(inputs.at(0));
    }
    return {{"args", Json::array({inputs})}, {"kwargs", named}};
  }

  std::int64_t first_turn(const std::string& layer) const { return first_turns_.at(layer); }

 private:
  /// An inner model's calls are numbered from 1 if it has inputs of its own.
  void note_turns(const Json& json) {
    if (is_history(json)) {
      const auto turn = first_turns_.emplace(json[0], json[1]).first;
      turn->second = std::min<std::int64_t>(turn->second, json[1]);
    }
    if (!json.is_structured()) return;
    for (const Json& item : json) note_turns(item);
  }

  Json tensors(Json json, Json* named) const {
    if (!is_history(json)) {
      if (json.contains("class_name") && json.contains("items"))
        return tensors(json["items"], named);
      if (!json.is_structured()) return json;
      for (Json& item : json) item = tensors(item, named);
      return json;
    }
    if (named != nullptr && json.size() == 4) named->update(tensors(json[3], nullptr));
    if (json[0] == "_CONSTANT_VALUE") return json[2];
    const std::int64_t turn = json[1].get<std::int64_t>() - first_turns_.at(json[0]);
    return {{"class_name", "__keras_tensor__"},
            {"config", {{"keras_history", Json::array({json[0], turn, json[2]})}}}};
  }

  std::map<std::string, std::int64_t> first_turns_;
};

/// Among the ends, Keras 3 numbers only a functional model's calls from 1.
void renumber_ends(Json& ends, const std::map<std::string, std::int64_t>& shifts) {
  if (is_history(ends)) {
    if (shifts.contains(ends[0]))
      ends[1] = std::max<std::int64_t>(ends[1].get<std::int64_t>() + shifts.at(ends[0]), 0);
  } else if (ends.is_structured()) {
    for (Json& item : ends) renumber_ends(item, shifts);
  }
}

void upgrade_constants(Json& json) {
  const std::string name = class_of(json);
  if (name == "__tensor__" || name == "__numpy__") {
    Tensor values;
    read_option(config_from_json(json["config"].at("value")), values);
    const DType dtype = dtype_named(json["config"].at("dtype").get<std::string>());
    const Tensor typed = dtype == DType::string ? values : cast(values, dtype);
    json = {{"class_name", "__constant__"}, {"config", config_as_json(describe_constant(typed))}};
  } else if (name == "__lambda__") {
    throw ValueError("it holds a Python lambda, and code in a file is never run.");
  } else if (json.is_structured()) {
    for (Json& item : json) upgrade_constants(item);
  }
}

/// In C++ a layer takes one argument by position, and the others by name.
void name_arguments(Json& node, const std::string& class_name) {
  std::vector<const char*> names = {"inputs"};
  if (is_recurrent(class_name)) names = {"sequences", "initial_state", "mask", "training"};
  if (class_name == "MultiHeadAttention") names = {"query", "value", "key"};
  if (class_name.ends_with("Cell")) names = {"inputs", "states"};
  if (class_name == "Softmax" || class_name == "Attention" || class_name == "AdditiveAttention") {
    names = {"inputs", "mask"};
  }
  Json& positional = node.at("args");
  Json& named = node.at("kwargs");
  if (positional.empty() && named.contains(names[0])) {
    positional.push_back(named[names[0]]);
    named.erase(names[0]);
  }
  if (positional.size() > names.size()) return;
  for (; positional.size() > 1; positional.erase(positional.size() - 1)) {
    named[names[positional.size() - 1]] = positional.back();
  }
}

/// Empty unless the entry is an op.
std::string op_name(const Json& entry) {
  const std::string name = class_of(entry);
  const Json& config = entry.at("config");
  if (name == "TFOpLambda" || name == "SlicingOpLambda") return config.at("function");
  if (entry.contains("module"))
    return entry["module"].dump().starts_with("\"keras.src.ops") ? name : "";
  // A legacy file of Keras 3 does not tell the op `Add` from the layer, but only that can be
  // trained.
  return !config.contains("trainable") && is_keras_op(name) ? name : "";
}

void make_operation(Json& entry, const std::string& name) {
  if (!is_keras_op(name)) {
    throw ValueError(fmt::format("Tideflow cannot read the op \"{}\" between layers ({}).", name,
                                 entry.at("name").dump()));
  }
  Json options = name == class_of(entry) ? entry["config"] : Json::object();
  upgrade_constants(options);
  for (Json& node : entry["inbound_nodes"]) node.at("kwargs").update(options);
  entry.erase("module");
  entry.update({{"class_name", "Operation"}, {"config", {{kKerasOpKey, name}}}});
}

/// Earlier versions of Keras 3 wrote a layer's default `training` into its call, and overrode it.
bool overrides_training(const std::string& version) {
  constexpr long kFirstToKeepIt = 16;
  return version.starts_with("3.") &&
         std::strtol(version.c_str() + 2, nullptr, 10) < kFirstToKeepIt;
}

bool has_older_calls(const Json& config) {
  return std::ranges::any_of(config.at("layers"), [](const Json& layer) {
    return !layer.at("inbound_nodes").empty() && !layer["inbound_nodes"].at(0).contains("args");
  });
}

}  // namespace

void upgrade_calls(Json& config, const std::string& version) {
  for (const Json& layer : config.at("layers")) {
    if (!layer.at("inbound_nodes").is_array()) throw ValueError("a layer's calls are damaged.");
  }
  if (has_older_calls(config)) {
    const OlderCalls calls(config);
    std::map<std::string, std::int64_t> shifts;
    for (Json& layer : config["layers"]) {
      for (Json& node : layer["inbound_nodes"]) node = calls.node(node, class_of(layer));
      if (lists_layers(layer) && !layer["config"].contains("input_layers")) {
        shifts[layer.at("name")] = -calls.first_turn(layer["name"]);
      }
    }
    for (const char* key : {"input_layers", "output_layers"}) {
      Json& ends = config.at(key);
      renumber_ends(ends, shifts);
      if (ends.is_array() && ends.size() == 1) ends = Json(ends[0]);
    }
  }
  for (Json& layer : config["layers"]) {
    const std::string op = op_name(layer);
    for (Json& node : layer["inbound_nodes"]) {
      upgrade_constants(node);
      Json& named = node.at("kwargs");
      if (overrides_training(version)) named.erase("training");
      if (op.empty() && class_of(layer) != "Operation" && !is_custom(layer))
        name_arguments(node, class_of(layer));
    }
    if (!op.empty()) make_operation(layer, op);
  }
}

}  // namespace tideflow::keras
