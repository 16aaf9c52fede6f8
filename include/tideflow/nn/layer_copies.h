// For a host that copies layers with their state, as Python's `pickle` does. It copies the
// variables first, so that all who hold one still share it, and then builds the layers around them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// A weight that a layer has itself, under the name that `add_weight` was given.
struct AddedWeight {
  Ref<Layer> layer;
  std::string name;
  Variable variable;
  Regularizer regularizer{};
  Constraint constraint{};
};
std::vector<AddedWeight> added_weights(Layer& layer);

/// Whether it trains unless it is frozen.
bool was_made_trainable(const Variable& variable);

/// The inputs that a layer was built for. Nothing if it is not built.
std::optional<InputSpecs> built_inputs(const Layer& layer);

/// While `build` runs, `add_weight` takes the weight of that layer and name, and runs no
/// initializer. The others are added afterwards. Throws ShapeError if one has another spec.
void adopt_weights(const std::vector<AddedWeight>& weights, const std::function<void()>& build);

}  // namespace tideflow
