#include "tideflow/train/model_config.h"

#include <algorithm>
#include <map>
#include <typeinfo>

#include "nn/copied_options.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/nn/network_config.h"
#include "tideflow/train/sequential.h"

namespace tideflow {
namespace {

bool has_known_calls(const Model* model) {
  return model != nullptr &&
         (model->is_functional() || dynamic_cast<const Sequential*>(model) != nullptr);
}

/// A subclass may have a `call` or steps of its own, which a copy of its layers would lose.
bool is_stock_model(const Layer& layer) {
  return typeid(layer) == typeid(Model) || typeid(layer) == typeid(Sequential);
}

/// Freezing a model would also freeze the layers that were thawed one by one, or are shared.
Ref<Model> frozen_unless(bool trainable, Ref<Model> model) {
  const std::vector<Ref<Module>> parts = model->submodules();
  const auto learns = [](const Ref<Module>& part) {
    return part->trainable() && dynamic_cast<const InputLayer*>(part.get()) == nullptr;
  };
  if (!trainable && std::none_of(parts.begin(), parts.end(), learns)) model->set_trainable(false);
  return model;
}

class ModelCloner {
 public:
  explicit ModelCloner(const CloneOptions& options) : options_(options) {}

  Ref<Model> copy_model(const Model& model, const Nest& inputs) {
    const LayerOptions common = copied_options(model.Layer::config());
    const auto* sequential = dynamic_cast<const Sequential*>(&model);
    if (sequential == nullptr) {
      const Ends ends =
          repeat_calls(model, inputs, [&](Layer& layer) { return copy_layer(layer); });
      return frozen_unless(model.trainable(), Model(ends.inputs, ends.outputs, common));
    }
    std::vector<Ref<Layer>> stack;
    if (!inputs.is_none()) {
      auto* first = dynamic_cast<InputLayer*>(layer_behind(inputs.tensor()));
      if (first == nullptr) fail<ValueError>("clone_model", "a Sequential starts at an `Input`.");
      stack.emplace_back(*first);
    } else if (const Ref<InputLayer> first = sequential->input_layer()) {
      stack.push_back(first->clone());
    }
    for (const Ref<Layer>& layer : model.layers()) stack.push_back(copy_layer(*layer));
    return frozen_unless(model.trainable(), Sequential(stack, common));
  }

 private:
  Ref<Layer> copy_layer(Layer& layer) {
    Ref<Layer>& copy = copies_[&layer];
    if (copy) return copy;
    const auto* inner = dynamic_cast<const Model*>(&layer);
    const bool enters = options_.recursive || (!options_.clone_function && is_stock_model(layer));
    if (enters && has_known_calls(inner)) {
      copy = copy_model(*inner, {});
    } else {
      copy = options_.clone_function ? options_.clone_function(layer) : layer.clone();
    }
    if (!copy)
      fail<ValueError>("clone_model", "`clone_function` gave nothing for \"{}\".", layer.name());
    return copy;
  }

  const CloneOptions& options_;
  std::map<const Layer*, Ref<Layer>> copies_;
};

/// Makes a layer that several models share only once.
class ModelReader {
 public:
  explicit ModelReader(const CustomLayers& custom_layers) : custom_layers_(custom_layers) {}

  Ref<Model> model(const ClassConfig& wanted) {
    const LayerOptions common = copied_options(wanted.config);
    bool trainable = true;
    if (const Nest* flag = wanted.config.find("trainable")) read_option(*flag, trainable);

    if (wanted.class_name == "Functional") {
      const Ends ends =
          repeat_calls(wanted.config, [&](const Config& entry) { return layer(entry); });
      return frozen_unless(trainable, Model(ends.inputs, ends.outputs, common));
    }
    if (wanted.class_name != "Sequential") {
      fail<ValueError>("model_from_config", "\"{}\" is neither \"Functional\" nor \"Sequential\".",
                       wanted.class_name);
    }
    std::vector<Ref<Layer>> stack;
    for (const Config& entry : wanted.config.at("layers").items()) stack.push_back(layer(entry));
    return frozen_unless(trainable, Sequential(stack, common));
  }

 private:
  Ref<Layer> layer(const Config& entry) {
    const Nest* id = entry.find("shared_object_id");
    Ref<Layer> unshared;
    Ref<Layer>& made = id != nullptr ? shared_[to_string(*id)] : unshared;
    const ClassConfig part = class_config_of(entry);
    if (!made && part.class_name == "InputLayer") made = InputLayer::from_config(part.config);
    if (!made) made = model_or_custom_layer(part);
    if (!made) made = make_layer({part.class_name, with_inner_layers(part.config)});
    return made;
  }

  /// Null unless it is a model or one of the user's layers, which `make_layer` does not know.
  Ref<Layer> model_or_custom_layer(const ClassConfig& wanted) {
    if (Ref<Layer> custom = custom_layers_ ? custom_layers_(wanted) : Ref<Layer>()) return custom;
    if (wanted.class_name != "Functional" && wanted.class_name != "Sequential") return {};
    return model(wanted);
  }

  /// The arguments of a wrapper, with such layers among them made, and the shared ones.
  Nest with_inner_layers(const Nest& option) {
    if (option.find("class_name") != nullptr) {
      const bool is_shared = option.find("shared_object_id") != nullptr &&
                             option.at("config").find("trainable") != nullptr;
      const Ref<Layer> made =
          is_shared ? layer(option) : model_or_custom_layer(class_config_of(option));
      if (made) return to_option(made);
    }
    if (option.items().empty()) return option;
    std::vector<Nest> items;
    for (const Nest& item : option.items()) items.push_back(with_inner_layers(item));
    return with_items(option, std::move(items));
  }

  const CustomLayers& custom_layers_;
  std::map<std::string, Ref<Layer>> shared_;
};

}  // namespace

Ref<Layer> Model::clone() const {
  if (!is_stock_model(*this) || !has_known_calls(this)) return Network::clone();
  return clone_model(*this);
}

Ref<Model> clone_model(const Model& model, const CloneOptions& options) {
  return ModelCloner(options).copy_model(model, options.input_tensors);
}

Ref<Model> model_from_config(const ClassConfig& wanted, const CustomLayers& custom_layers) {
  return ModelReader(custom_layers).model(wanted);
}

}  // namespace tideflow
