// The calls of a functional model as data, and their repetition with other layers. `clone_model`
// and `model_from_config` in `train/model_config.h` are made of these.
#pragma once

#include <functional>
#include <vector>

#include "tideflow/nn/network.h"

namespace tideflow {

/// What a functional model is made from.
struct Ends {
  Nest inputs;
  Nest outputs;
};

using DescribeLayer = std::function<Config(Layer& layer)>;
/// Calls a layer with positional arguments and a dict of named ones. By default there may be only
/// one of the former.
using RepeatCall =
    std::function<Nest(Layer& layer, const std::vector<Nest>& positional, const Config& named)>;

/// `{"class_name": ..., "config": ...}`. Any functional model has the class "Functional".
Config class_config(const Layer& layer);

/// The entries "layers", "input_layers" and "output_layers" of Keras 3. A layer's entry is what
/// `describe` gives, with "name" and "inbound_nodes". An op's has the class "Operation". Throws
/// StateError unless the model is functional.
Config describe_calls(const Network& model, const DescribeLayer& describe = class_config);

/// The inverse. `make` gets each layer's entry. Throws ValueError if the config is unsound.
Ends repeat_calls(const Config& config, const std::function<Ref<Layer>(const Config& entry)>& make,
                  const RepeatCall& call = {});

/// Repeats a functional model's calls on `inputs`, or on new `Input`s if that is None. `replace` is
/// asked once for each layer other than an `InputLayer`.
Ends repeat_calls(const Network& model, const Nest& inputs,
                  const std::function<Ref<Layer>(Layer& layer)>& replace,
                  const RepeatCall& call = {});

}  // namespace tideflow
