#include "train/model_json.h"

#include <cmath>

#include "io/limits.h"
#include "runtime/apply.h"
#include "tideflow/nn/network_config.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/train/model_config.h"

namespace tideflow {

OrderedJson config_as_json(const Nest& config) {
  OrderedJson json =
      config.kind() == Nest::Kind::dict ? OrderedJson::object() : OrderedJson::array();
  if (config.kind() == Nest::Kind::dict) {
    for (const std::string& key : config.keys()) json[key] = config_as_json(config.at(key));
    return json;
  }
  if (config.kind() == Nest::Kind::list) {
    for (const Nest& item : config.items()) json.push_back(config_as_json(item));
    return json;
  }
  if (config.kind() == Nest::Kind::tensor) {
    const Tensor& x = config.tensor();
    if (x.rank() == 0 && is_floating(x.dtype())) return config_as_json(to_option(x.item<double>()));
    if (x.rank() == 0) return x.item<std::int64_t>();
    for (std::int64_t row = 0; row < x.shape()[0]; ++row) json.push_back(config_as_json(x[row]));
    return json;
  }
  const auto object = object_of(config);
  if (const auto* layer = object ? dynamic_cast<const Layer*>(object->module()) : nullptr) {
    return config_as_json(class_config(*layer));
  }
  if (config.is_none()) return nullptr;
  const Nest::Static& value = config.static_value();
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* real = std::get_if<double>(&value); real && std::isfinite(*real)) return *real;
  fail<ValueError>("to_json", "a layer was given {}, which JSON cannot hold.", to_string(config));
}

Nest config_from_json(const OrderedJson& json) {
  if (json.is_object()) {
    std::vector<std::pair<std::string, Nest>> entries;
    for (const auto& [key, item] : json.items()) {
      entries.emplace_back(key, config_from_json(item));
    }
    return Nest::dict(std::move(entries));
  }
  if (json.is_array()) {
    std::vector<Nest> items;
    for (const OrderedJson& item : json) items.push_back(config_from_json(item));
    return Nest::list(std::move(items));
  }
  if (json.is_boolean()) return to_option(json.get<bool>());
  if (json.is_number_integer()) return to_option(json.get<std::int64_t>());
  if (json.is_number()) return to_option(json.get<double>());
  return json.is_string() ? to_option(json.get<std::string>()) : Nest();
}

std::string to_json(const Model& model) {
  try {
    return config_as_json(class_config(model)).dump();
  } catch (const OrderedJson::exception& error) {
    fail<ValueError>("to_json", "{}", error.what());
  }
}

Ref<Model> model_from_json(std::string_view json, const CustomLayers& custom_layers) {
  if (io::is_too_deep(json)) fail<ValueError>("model_from_json", "the text is nested too deeply.");
  Config config;
  try {
    config = config_from_json(OrderedJson::parse(json));
  } catch (const OrderedJson::exception& error) {
    fail<ValueError>("model_from_json", "{}", error.what());
  }
  return model_from_config(class_config_of(config), custom_layers);
}

}  // namespace tideflow
