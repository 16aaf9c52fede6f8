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

struct WeightAdoption {
  const Layer& layer;
  std::vector<AddedWeight> waiting;
};

thread_local WeightAdoption* innermost_adoption = nullptr;

}  // namespace

std::vector<AddedWeight> added_weights(const Layer& layer) {
  std::vector<AddedWeight> weights;
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): only what was added.
  for (const Member& member : layer.Module::members()) {
    const auto* variable = std::get_if<Variable>(&member.value);
    if (variable == nullptr) continue;
    const auto& state = LayerAccess::state(layer);
    weights.push_back({member.name, *variable});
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

void adopt_weights(Layer& layer, std::vector<AddedWeight> weights,
                   const std::function<void()>& build) {
  WeightAdoption adoption{layer, std::move(weights)};
  const Override adopting(innermost_adoption, &adoption);
  build();
  const std::vector<AddedWeight> made = added_weights(layer);
  for (const AddedWeight& weight : std::vector(adoption.waiting)) {
    if (std::ranges::count(made, weight.name, &AddedWeight::name) > 0) continue;
    layer.add_weight(weight.name, weight.variable.shape(),
                     {.regularizer = weight.regularizer,
                      .constraint = weight.constraint,
                      .dtype = weight.variable.dtype()});
  }
}

Variable take_adopted_weight(const Layer& layer, const std::string& name, const TensorSpec& spec) {
  if (innermost_adoption == nullptr || &innermost_adoption->layer != &layer) return {};
  std::vector<AddedWeight>& waiting = innermost_adoption->waiting;
  const auto found = std::ranges::find(waiting, name, &AddedWeight::name);
  if (found == waiting.end()) return {};
  Variable variable = found->variable;
  if (variable.spec() != spec) {
    fail<ShapeError>("add_weight", "\"{}\" was {}, but is now {}.", name, variable.spec(), spec);
  }
  waiting.erase(found);
  return variable;
}

}  // namespace tideflow
