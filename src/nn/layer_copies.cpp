#include "tideflow/nn/layer_copies.h"

#include <algorithm>
#include <utility>

#include "nn/layer_state.h"
#include "nn/weight_adoption.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "runtime/variable_state.h"

namespace tideflow {
namespace {

thread_local const std::vector<AddedWeight>* weights_to_adopt = nullptr;

}  // namespace

std::vector<AddedWeight> added_weights(Layer& layer) {
  std::vector<AddedWeight> weights;
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): only what was added.
  for (const Member& member : layer.Module::members()) {
    const auto* variable = std::get_if<Variable>(&member.value);
    if (variable == nullptr) continue;
    const auto& state = LayerAccess::state(layer);
    weights.push_back({layer, member.name, *variable});
    if (state.constraints.contains(member.name)) {
      weights.back().constraint = state.constraints.at(member.name);
    }
    for (const auto& [penalized, regularizer] : state.regularized) {
      if (penalized.is(*variable)) weights.back().regularizer = regularizer;
    }
  }
  return weights;
}

bool was_made_trainable(const Variable& variable) { return variable.state()->was_made_trainable; }

std::optional<InputSpecs> built_inputs(const Layer& layer) {
  if (!layer.built()) return std::nullopt;
  const Nest arguments = LayerAccess::first_arguments(layer);
  return InputSpecs::of(arguments.is_none() ? arguments : arguments.at(0));
}

void adopt_weights(const std::vector<AddedWeight>& weights, const std::function<void()>& build) {
  const Override adopting(weights_to_adopt, &weights);
  build();
  for (const AddedWeight& weight : weights) {
    const std::vector<AddedWeight> made = added_weights(*weight.layer);
    if (std::ranges::count(made, weight.name, &AddedWeight::name) > 0) continue;
    weight.layer->add_weight(weight.name, weight.variable.shape(),
                             {.regularizer = weight.regularizer,
                              .constraint = weight.constraint,
                              .dtype = weight.variable.dtype()});
  }
}

Variable take_adopted_weight(const Layer& layer, const std::string& name, const TensorSpec& spec) {
  if (weights_to_adopt == nullptr) return {};
  for (const AddedWeight& weight : *weights_to_adopt) {
    if (weight.layer.get() != &layer || weight.name != name) continue;
    if (weight.variable.spec() == spec) return weight.variable;
    fail<ShapeError>("add_weight", "\"{}\" was {}, but is now {}.", name, weight.variable.spec(),
                     spec);
  }
  return {};
}

}  // namespace tideflow
