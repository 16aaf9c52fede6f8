// Brings the layers' configs of all versions of Keras into one form.
#include <fmt/core.h>

#include <map>

#include "interop/keras_config.h"
#include "interop/keras_masks.h"
#include "tideflow/nn/activation_function.h"

namespace tideflow::keras {
namespace {

bool is_stock_activation(const std::string& name) {
  try {
    return static_cast<bool>(ActivationFunction(name));
  } catch (const ValueError&) {
    return false;
  }
}

void erase_keys(Json& config, std::initializer_list<const char*> keys) {
  for (const char* key : keys) config.erase(key);
}

/// Arguments that Tideflow's layers lack. Any other value stays, for the layer to refuse.
void erase_defaults(Json& config) {
  static const Json defaults = {{"time_major", false},
                                {"softmax_robust_masking", false},
                                {"oov_method", "floormod"},
                                {"name", nullptr},
                                {"salt", nullptr},
                                {"autocast", true},
                                {"activity_regularizer", nullptr}};
  for (const auto& [key, value] : defaults.items()) {
    if (config.contains(key) && config[key] == value) config.erase(key);
  }
}

/// What only described the implementation, or the sizes that a layer was built for.
void erase_notes(const std::string& name, Json& config) {
  erase_keys(config, {"implementation", "use_cudnn", "rng_type", "input_length", "vocabulary_size",
                      "has_input_vocabulary", "query_shape", "key_shape", "value_shape"});
  const bool is_per_channel = name.starts_with("Depthwise") || name.starts_with("Separable");
  if (is_per_channel)
    erase_keys(config, {"kernel_initializer", "kernel_regularizer", "kernel_constraint"});
  if ((is_per_channel || name.ends_with("Transpose")) && config.value("groups", 1) == 1)
    config.erase("groups");
  if (name.starts_with("SpatialDropout")) config.erase("noise_shape");
  if (name.ends_with("Lookup") || name == "TextVectorization")
    erase_keys(config, {"dtype", "vocabulary_dtype"});
}

void rename_key(Json& config, const char* older, const char* newer) {
  if (!config.contains(older)) return;
  const Json value = config[older];
  config.erase(older);
  config[newer] = value;
}

void upgrade_dtype(Json& config) {
  if (!config.contains("dtype")) return;
  Json& dtype = config["dtype"];
  if (is_entry(dtype) && dtype["config"].contains("name")) dtype = Json(dtype["config"]["name"]);
  if (dtype != "mixed_float16" && dtype != "mixed_bfloat16") return;
  warn_once("Layers that were saved with mixed precision compute in float32.");
  dtype = "float32";
}

void upgrade_lambda(Json& config) {
  for (const char* key : {"function", "output_shape", "mask"}) {
    const std::string type = config.value(fmt::format("{}_type", key), "raw");
    if (!config.contains(key)) continue;
    if (type == "function") config[key] = upgraded_function(config[key], is_stock_activation);
    if (type != "lambda" && class_of(config[key]) != "__lambda__") continue;
    throw ValueError(
        fmt::format("the Lambda layer {} holds Python code, and code in a file is never run. Build "
                    "the model in "
                    "your program, and call `load_weights` with this file.",
                    config.value("name", Json()).dump()));
  }
  erase_keys(config, {"function_type", "module", "output_shape_type", "output_shape_module",
                      "mask_type", "mask_module"});
}

class Upgrader {
 public:
  explicit Upgrader(std::string version) : version_(std::move(version)) {}

  /// Keras leaves the mark off a shared layer that it has met inside a functional model first.
  void survey(const Json& json) {
    if (class_of(json) == "Masking" || (json.contains("mask_zero") && json["mask_zero"] == true))
      has_masks_ = true;
    if (json.contains("shared_object_id") && is_layer(json))
      shared_[identity_of(json)] = json["shared_object_id"];
    if (!json.is_structured()) return;
    for (const Json& item : json) survey(item);
  }

  void upgrade(Json& json) {
    if (class_of(json) == "function") {
      json = upgraded_function(json, is_stock_activation);
    } else if (is_entry(json) && !class_of(json).starts_with("__")) {
      upgrade_entry(json);
    } else if (class_of(json) == "__lambda__") {
      throw ValueError("it holds a Python lambda, and code in a file is never run.");
    } else if (is_wrapped_list(json)) {
      json = Json(json.contains("items") ? json["items"] : json["config"]["value"]);
      upgrade(json);
    } else if (json.is_structured()) {
      for (Json& item : json) upgrade(item);
    }
  }

 private:
  static bool is_wrapped_list(const Json& json) {
    if (!json.contains("class_name")) return false;
    return json["class_name"] == "__tuple__" || json["class_name"] == "TensorShape";
  }
  static bool is_layer(const Json& json) {
    return is_entry(json) && json["config"].contains("trainable");
  }
  static std::string identity_of(const Json& layer) {
    return class_of(layer) + layer["config"].value("name", Json()).dump();
  }

  void upgrade_entry(Json& entry) {
    upgrade_class(entry);
    const std::string name = class_of(entry);
    if (is_layer(entry) && shared_.contains(identity_of(entry))) {
      entry["shared_object_id"] = shared_[identity_of(entry)];
    }
    entry.erase("compile_config");
    Json& config = entry["config"];
    if (name == "Sequential" && config.is_array()) config = {{"layers", Json(config)}};
    if (!config.is_object()) return;
    upgrade_dtype(config);
    if (lists_layers(entry)) {
      config.contains("input_layers") ? upgrade_calls(config, version_) : start_with_input(entry);
      for (Json& layer : config["layers"]) upgrade(layer);
      return;
    }
    name == "InputLayer" ? rename_key(config, "batch_input_shape", "batch_shape")
                         : erase_keys(config, {"batch_input_shape"});
    if (!is_custom(entry)) upgrade_stock_arguments(name, config);
    // Only this version loses masks here, and the later layers were trained without them.
    const bool loses_mask =
        drops_recurrent_masks(version_) && (is_recurrent(name) || name == "TimeDistributed");
    if (entry.value("drops_mask", has_masks_ && loses_mask)) config["drops_mask"] = true;
    for (Json& argument : config) upgrade(argument);
  }

  static void upgrade_class(Json& entry) {
    const std::string name = class_of(entry);
    if (const std::size_t mark = name.find('>'); mark != std::string::npos && name != kUnnamed) {
      entry.update(
          {{"module", nullptr}, {"class_name", name.substr(mark + 1)}, {"registered_name", name}});
    }
    if (is_custom(entry)) return;
    if (name == "Model" && lists_layers(entry)) entry["class_name"] = "Functional";
    if (name == "OrthogonalInitializer") entry["class_name"] = "Orthogonal";
    if (name == "IdentityInitializer") entry["class_name"] = "Identity";
  }

  void upgrade_stock_arguments(const std::string& name, Json& config) const {
    if (name == "Lambda") upgrade_lambda(config);
    erase_defaults(config);
    erase_notes(name, config);
    if (name == "LeakyReLU") rename_key(config, "alpha", "negative_slope");
    if (name.starts_with("GRU") && !config.contains("reset_after")) config["reset_after"] = false;
    for (const auto& item : config.items()) upgrade_argument(name, item.key(), item.value());
  }

  void upgrade_argument(const std::string& name, const std::string& key, Json& value) const {
    if (class_of(value) == "__numpy__" || class_of(value) == "__tensor__")
      value = Json(value["config"]["value"]);
    if (key == "axis" && name == "BatchNormalization" && value.is_array() && value.size() == 1)
      value = Json(value[0]);
    if (key.ends_with("initializer") && is_entry(value) && !is_custom(value))
      value["config"].erase("dtype");
    if (!key.ends_with("activation") || !(value.is_string() || class_of(value) == "function"))
      return;
    value = upgraded_function(value, is_stock_activation);
    // Keras 3 changed its slope.
    if (value == "hard_sigmoid" && version_.starts_with("2.")) value = "keras2_hard_sigmoid";
  }

  /// Keras 2 may give the input's shape to the first layer, or to the model.
  static void start_with_input(Json& entry) {
    Json& config = entry["config"];
    Json shape = config.value("build_input_shape", Json());
    config.erase("build_input_shape");
    Json& layers = config["layers"];
    if (layers.empty() || class_of(layers.at(0)) == "InputLayer") return;
    if (shape.is_null() && entry.contains("build_config"))
      shape = entry["build_config"].value("input_shape", Json());
    shape = layers[0].at("config").value("batch_input_shape", shape);
    if (is_wrapped_list(shape)) shape = Json(shape.at("items"));
    if (!shape.is_array() || shape.empty() || shape[0].is_structured()) return;
    const bool takes_text =
        class_of(layers[0]) == "TextVectorization" || class_of(layers[0]) == "StringLookup";
    const Json input = {{"batch_shape", shape}, {"dtype", takes_text ? "string" : "float32"}};
    layers.insert(layers.begin(), entry_for("keras.layers", "InputLayer", input));
  }

  std::string version_;
  std::map<std::string, Json> shared_;
  bool has_masks_ = false;
};

}  // namespace

Json upgraded_function(const Json& function, bool (*is_stock)(const std::string& name)) {
  auto name = (function.is_string() ? function : function.at("config")).get<std::string>();
  if (name == "softmax_v2") name = "softmax";  // As `tf.nn.softmax` calls itself.
  const Json module =
      function.is_string() ? Json("builtins") : function.value("module", Json("builtins"));
  // Unlike the activation, this one approximates.
  const bool is_other = name == "gelu" && module.dump().find("keras.ops") != std::string::npos;
  if ((module == "builtins" || !is_custom(function)) && !is_other && is_stock(name)) return name;
  Json entry = entry_for(nullptr, "function", name);
  entry["registered_name"] = name;
  return entry;
}

void upgrade_model(Json& entry, const std::string& version) {
  if (!is_entry(entry)) throw ValueError("its config describes no model.");
  Upgrader upgrader(version);
  upgrader.survey(entry);
  upgrader.upgrade(entry);
}

}  // namespace tideflow::keras
