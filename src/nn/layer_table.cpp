// Makes stock layers from their configs.
#include <algorithm>
#include <array>

#include "nn/class_table.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/layer.h"

namespace tideflow {
namespace {

/// Keras writes a dtype as a policy.
Nest without_policy(const Nest& dtype) {
  return dtype.kind() == Nest::Kind::dict ? dtype.at("config").at("name") : dtype;
}

template <class T>
Ref<Layer> layer_from(const ClassConfig& wanted) {
  typename T::Options options;
  Nest dtype;
  bool trainable = true;
  Regularizer activity_regularizer;
  Fields fields = options.fields();
  fields.insert(fields.end(), {{"name", options.name},
                               {"dtype", dtype},
                               {"trainable", trainable},
                               {"activity_regularizer", activity_regularizer}});
  read_config(wanted.class_name, wanted.config, fields);
  read_option(without_policy(dtype), options.dtype);
  Ref<Layer> layer = make_ref<T>(std::move(options));
  layer->set_activity_regularizer(activity_regularizer);
  if (!trainable) layer->set_trainable(false);
  return layer;
}

constexpr auto kStockLayers = std::to_array<ClassEntry<Ref<Layer>>>({
    {"Dense", layer_from<Dense>},
});

const ClassEntry<Ref<Layer>>* stock_layer_named(std::string_view class_name) {
  const auto* found =
      std::find_if(kStockLayers.begin(), kStockLayers.end(),
                   [&](const auto& entry) { return entry.class_name == class_name; });
  return found != kStockLayers.end() ? found : nullptr;
}

/// `option`, with each leaf for which `layer_for` gives a layer replaced by that.
Nest with_layers(const Nest& option, Ref<Layer> (*layer_for)(const Nest&)) {
  if (const Ref<Layer> layer = layer_for(option)) return to_option(layer);
  if (option.items().empty()) return option;
  std::vector<Nest> items;
  for (const Nest& item : option.items()) items.push_back(with_layers(item, layer_for));
  return with_items(option, std::move(items));
}

Ref<Layer> made_if_layer(const Nest& option) {
  if (option.find("class_name") == nullptr) return {};
  const ClassConfig inner = class_config_of(option);
  return stock_layer_named(inner.class_name) != nullptr ? make_layer(inner) : Ref<Layer>();
}

Ref<Layer> cloned_if_layer(const Nest& option) {
  const auto object = object_of(option);
  const auto* layer = object ? dynamic_cast<const Layer*>(object->module()) : nullptr;
  return layer != nullptr ? layer->clone() : Ref<Layer>();
}

}  // namespace

Ref<Layer> make_layer(const ClassConfig& wanted) {
  const auto* entry = stock_layer_named(wanted.class_name);
  if (entry == nullptr) {
    fail<ValueError>("make_layer", "there is no stock layer \"{}\".", wanted.class_name);
  }
  return entry->make({wanted.class_name, with_layers(wanted.config, made_if_layer)});
}

Ref<Layer> Layer::clone() const {
  if (stock_layer_named(class_name()) == nullptr) {
    fail<StateError>("clone", "{} must override `clone` to be copied.", class_name());
  }
  return make_layer({class_name(), with_layers(config(), cloned_if_layer)});
}

}  // namespace tideflow
