// A model as the entries of Keras's configs.
#include <atomic>
#include <map>

#include "interop/keras_config.h"
#include "nn/known_arguments.h"
#include "nn/stock_classes.h"
#include "nn/wiring.h"
#include "tideflow/interop/keras_host.h"
#include "tideflow/nn/network_config.h"
#include "tideflow/saved_model/loaded.h"
#include "tideflow/train/sequential.h"

namespace tideflow::keras {
namespace {

std::atomic<DescribeHostObject> host_describer = nullptr;

Json unnamed_entry() { return entry_for(nullptr, kUnnamed, Json::object()); }

/// Where Keras has the class. Null unless its name and its config can make it again.
Json stock_module_of(const Module& module, const Json& config) {
  const ClassConfig wanted{module.class_name(), config_from_json(config)};
  if (wanted.class_name == "LossFunctionWrapper") return "keras.src.losses.losses";
  if (wanted.class_name == "MeanMetricWrapper") return "keras.metrics";
  try {
    if (dynamic_cast<const Loss*>(&module) != nullptr && stock_loss(wanted)) return "keras.losses";
    if (dynamic_cast<const Metric*>(&module) != nullptr && stock_metric(wanted))
      return "keras.metrics";
    if (dynamic_cast<const Optimizer*>(&module) != nullptr && make_optimizer(wanted.class_name))
      return "keras.optimizers";
    LearningRate rate = 0.0;
    read_option(to_option(wanted), rate);
    return "keras.optimizers.schedules";
  } catch (const ValueError&) {
    return nullptr;
  }
}

Json shapes_in(const Nest& inputs, Json (*describe)(const Tensor&)) {
  if (inputs.kind() == Nest::Kind::tensor) return describe(inputs.tensor());
  Json json = inputs.kind() == Nest::Kind::dict ? Json::object() : Json::array();
  for (const std::string& key : inputs.keys()) json[key] = shapes_in(inputs.at(key), describe);
  if (inputs.kind() != Nest::Kind::list) return json;
  for (const Nest& item : inputs.items()) json.push_back(shapes_in(item, describe));
  return json;
}

/// None unless it is a model that has been built.
Nest inputs_to_build(const Layer& layer) {
  const Nest first =
      dynamic_cast<const Model*>(&layer) != nullptr ? known_arguments(layer) : Nest();
  return first.is_none() ? first : first.at(0);
}

/// Keras passes over the dtypes.
Json build_config_for(const Nest& inputs) {
  return {
      {"input_shape",
       shapes_in(inputs, [](const Tensor& x) { return config_as_json(to_option(x.shape())); })},
      {"input_dtype", shapes_in(inputs, [](const Tensor& x) { return Json(name_of(x.dtype())); })}};
}

class Describer {
 public:
  /// Marks the layers that were met more than once.
  Json whole(const Nest& value) {
    Json json = describe(value);
    unmark_unshared(json);
    return json;
  }

 private:
  Json describe(const Nest& value) {
    if (value.kind() == Nest::Kind::list || value.kind() == Nest::Kind::dict) {
      Json json = value.kind() == Nest::Kind::dict ? Json::object() : Json::array();
      for (std::size_t i = 0; i < value.items().size(); ++i) {
        (json.is_object() ? json[value.keys()[i]] : json[i]) = describe(value.items()[i]);
      }
      return json;
    }
    if (const auto* real = std::get_if<double>(&value.static_value())) return *real;
    if (const auto* variable = std::get_if<Variable>(&value.static_value()))
      return describe(variable->value());
    if (!std::holds_alternative<Nest::Host>(value.static_value())) return config_as_json(value);
    try {
      return describe_object(value);
    } catch (const ValueError&) {
      return unnamed_entry();
    }
  }

  Json describe_object(const Nest& value) {
    const auto object = object_of(value);
    Module* module = object ? object->module() : nullptr;
    const DescribeHostObject ask_host = host_describer;
    const Config own = ask_host != nullptr ? ask_host(value) : Nest();
    if (!own.is_none() && module == nullptr) return describe(own);
    if (module == nullptr || dynamic_cast<saved_model::SavedParts*>(module) != nullptr)
      return unnamed_entry();
    const auto* layer = dynamic_cast<const Layer*>(module);
    if (layer == nullptr) {
      if (!own.is_none()) return describe(own);
      const Json config = describe(module->config());
      return entry_for(stock_module_of(*module, config), module->class_name(), config);
    }
    Json entry = own.is_none() ? describe_layer(*layer) : describe(own);
    const Nest inputs = entry["config"].contains("input_layers") ? Nest() : inputs_to_build(*layer);
    if (!inputs.is_none()) entry["build_config"] = build_config_for(inputs);
    const auto [met, is_new] = numbers_.try_emplace(layer, numbers_.size() + 1);
    if (!is_new) shared_.insert(met->second);
    entry["shared_object_id"] = met->second;
    kept_.emplace_back(*module);
    return entry;
  }

  Json describe_layer(const Layer& layer) {
    const std::string name = layer.class_name();
    Json config = {{"name", layer.name()}, {"trainable", layer.trainable()}};
    const auto* model = dynamic_cast<const Network*>(&layer);
    if (model != nullptr && model->is_functional() && (name == "Model" || name == "Network")) {
      const auto as_object = [](Layer& part) { return Nest::dict({{"layer", to_option(part)}}); };
      config.update(describe(describe_calls(*model, as_object)));
      for (Json& entry : config["layers"]) {
        if (!entry.contains("layer")) continue;
        Json described = entry["layer"];
        entry.erase("layer");
        described.update(entry);
        entry = std::move(described);
      }
      Json entry = entry_for("keras.src.models.functional", "Functional", config);
      entry["registered_name"] = "Functional";
      return entry;
    }
    if (const auto* stack = dynamic_cast<const Sequential*>(&layer);
        stack != nullptr && name == "Sequential") {
      std::vector<Ref<Layer>> layers = stack->layers();
      if (const Ref<InputLayer> first = stack->input_layer()) layers.insert(layers.begin(), first);
      config["layers"] = describe(to_option(layers));
      return entry_for("keras", name, config);
    }
    const bool is_stock =
        is_stock_layer(layer) || dynamic_cast<const InputLayer*>(&layer) != nullptr;
    return entry_for(is_stock ? Json("keras.layers") : Json(), name, describe(layer.config()));
  }

  void unmark_unshared(Json& json) const {
    if (is_entry(json) && !shared_.contains(json.value("shared_object_id", 0U)))
      json.erase("shared_object_id");
    if (!json.is_structured()) return;
    for (Json& item : json) unmark_unshared(item);
  }

  std::map<const Layer*, std::size_t> numbers_;
  std::set<std::size_t> shared_;
  /// So that no later layer has the address of one that was made on request.
  std::vector<Ref<Module>> kept_;
};

/// Keras wants the names within a model to differ, and its calls go by the layers' own.
void make_names_unique(Json& layers) {
  LayerNames names;
  std::set<Json> shared;
  for (Json& entry : layers) {
    const bool is_again =
        entry.contains("shared_object_id") && !shared.insert(entry["shared_object_id"]).second;
    if (is_again || !entry["config"].contains("name")) continue;
    const std::string name = entry.value("name", entry["config"]["name"]);
    entry["config"]["name"] = names.choose(name);
  }
}

/// Keras builds a `Sequential` only if it is told to, and only for the very shape of its input.
void build_from_input(Json& stack) {
  Json& layers = stack["config"]["layers"];
  if (layers.empty() || class_of(layers[0]) != "InputLayer") return;
  const Json shape = layers[0]["config"]["batch_shape"];
  stack["build_config"] = {{"input_shape", shape}};
}

void translate_stock_layer(Json& entry) {
  const std::string name = class_of(entry);
  // Keras passes over what stands beside a config.
  if (is_recurrent(name) || name == "TimeDistributed" || entry["config"].contains("drops_mask")) {
    entry["drops_mask"] = entry["config"].erase("drops_mask") > 0;
  }
  Json& config = entry["config"];
  if (name == "StringLookup") config.erase("vocabulary_dtype");
  if (name == "IntegerLookup") config.erase("encoding");
  if (name.ends_with("Lookup") || name == "TextVectorization") config.erase("dtype");
  if (name.starts_with("SpatialDropout")) config.erase("trainable");
  // Only the latest versions take these, which here can have no other value.
  for (const char* key :
       {"lora_rank", "lora_alpha", "quantization_config", "sliding_window", "flash_attention",
        "use_gate", "renorm", "renorm_clipping", "renorm_momentum"}) {
    config.erase(key);
  }
}

}  // namespace

Json describe_model(const Model& model) {
  return Describer().whole(to_option(const_cast<Model&>(model)));
}

Json describe_compilation(const Model& model) {
  return Describer().whole(compile_arguments(model));
}

std::string translate_for_keras(Json& json) {
  std::string foreign_op;
  if (lists_layers(json)) {
    Json& config = json["config"];
    if (config.contains("input_layers")) foreign_op = translate_ops(config);
    make_names_unique(config["layers"]);
    if (!config.contains("input_layers")) build_from_input(json);
  } else if (is_entry(json) && json.value("module", Json()) == "keras.layers") {
    translate_stock_layer(json);
  }
  if (!json.is_structured()) return foreign_op;
  for (Json& item : json) foreign_op = std::max(foreign_op, translate_for_keras(item));
  return foreign_op;
}

}  // namespace tideflow::keras

void tideflow::set_host_describer(DescribeHostObject describe) { keras::host_describer = describe; }
