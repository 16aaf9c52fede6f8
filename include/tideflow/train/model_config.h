// Copies of functional and sequential models, and those models as data. None of it has weights, or
// what `compile` was given.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tideflow/train/model.h"

namespace tideflow {

struct CloneOptions {
  /// The copy's inputs, in the structure of the model's. By default new `Input`s.
  Nest input_tensors{};
  /// Gives the layer to use in place of one, which may be the same. By default its `clone()`.
  std::function<Ref<Layer>(Layer& layer)> clone_function{};
  /// Whether `clone_function` gets the layers of inner models, and not those models.
  bool recursive = false;
};

/// A layer that is shared stays shared, also among inner models. Throws StateError for a model
/// that is neither functional nor sequential.
Ref<Model> clone_model(const Model& model, const CloneOptions& options = {});

/// Makes a layer of your own class from its config, or returns null for a class it does not know.
using CustomLayers = std::function<Ref<Layer>(const ClassConfig& wanted)>;

/// From the class "Functional" or "Sequential" and a `config()`. Throws ValueError for any other
/// class, for an unknown layer, and for a config that is unsound.
Ref<Model> model_from_config(const ClassConfig& wanted, const CustomLayers& custom_layers = {});

/// In Keras 3's form. Throws ValueError if a layer was given a function that has no name.
std::string to_json(const Model& model);
Ref<Model> model_from_json(std::string_view json, const CustomLayers& custom_layers = {});

}  // namespace tideflow
