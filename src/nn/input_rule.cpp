#include "tideflow/nn/input_rule.h"

#include <algorithm>

#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"

namespace tideflow {
namespace {

bool fits_without_last_axis(const Shape& longer, const Shape& shorter) {
  return longer.rank() == shorter.rank() + 1 && longer[-1] == 1 &&
         Shape(Ints(longer.begin(), longer.end() - 1)).is_compatible_with(shorter);
}

/// What `spec` should have but has not. Empty if it meets the rule.
std::string unmet_demand(const InputRule& rule, const TensorSpec& spec) {
  const Shape& shape = spec.shape;
  const int rank = shape.rank();
  const bool may_squeeze = rule.allow_last_axis_squeeze;
  if (rule.ndim && !may_squeeze && rank != *rule.ndim) return fmt::format("rank {}", *rule.ndim);
  if (rank > rule.max_ndim.value_or(rank)) return fmt::format("rank {} or less", *rule.max_ndim);
  if (rank < rule.min_ndim.value_or(rank)) return fmt::format("rank {} or more", *rule.min_ndim);
  for (const auto& [axis, size] : rule.axes) {
    const bool exists = axis >= -rank && axis < rank;
    if (size == kUnknown || (exists && (shape[axis] == size || shape[axis] == kUnknown))) continue;
    return fmt::format("the size {} along axis {}", size, axis);
  }
  if (!rule.shape) return "";
  Ints wanted = rule.shape->sizes();
  // A replica has only a part of the batch.
  if (!wanted.empty() && thread_state().replication.count > 1) wanted[0] = kUnknown;
  if (shape.is_compatible_with(wanted)) return "";
  const bool fits_squeezed =
      fits_without_last_axis(shape, wanted) || fits_without_last_axis(wanted, shape);
  return may_squeeze && fits_squeezed ? "" : fmt::format("the shape {}", *rule.shape);
}

void list_ruled_inputs(const Nest& nest, std::vector<const Nest*>& leaves) {
  if (nest.kind() == Nest::Kind::tensor || nest.kind() == Nest::Kind::static_value) {
    leaves.push_back(&nest);
  }
  for (const Nest& item : nest.items()) list_ruled_inputs(item, leaves);
}

}  // namespace

void Layer::set_input_rules(const std::vector<InputRule>& rules) { state_->input_rules = rules; }

void Layer::State::check_inputs(const Nest& inputs) const {
  constexpr std::string_view kCheck = "input_spec";
  const auto is_named = [](const InputRule& rule) { return !rule.name.empty(); };
  std::vector<const Nest*> given;
  if (inputs.kind() == Nest::Kind::dict &&
      std::all_of(input_rules.begin(), input_rules.end(), is_named)) {
    for (const InputRule& rule : input_rules) given.push_back(inputs.find(rule.name));
  } else {
    list_ruled_inputs(inputs, given);
  }
  if (given.size() != input_rules.size()) {
    fail<ValueError>(kCheck, "the layer takes {} inputs, but was given {}.", input_rules.size(),
                     to_string(inputs));
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const InputRule& rule = input_rules[i];
    const std::string label = is_named(rule) ? '"' + rule.name + '"' : std::to_string(i);
    if (rule.optional && (given[i] == nullptr || given[i]->is_none())) continue;
    if (given[i] == nullptr || given[i]->kind() != Nest::Kind::tensor) {
      fail<ValueError>(kCheck, "input {} must be a tensor, but the layer was given {}.", label,
                       to_string(inputs));
    }
    const TensorSpec& spec = given[i]->tensor().spec();
    if (rule.dtype && *rule.dtype != spec.dtype) {
      fail<DTypeError>(kCheck, "input {} must be {}, but is {}.", label, *rule.dtype, spec);
    }
    if (const std::string demand = unmet_demand(rule, spec); !demand.empty()) {
      fail<ShapeError>(kCheck, "input {} must have {}, but is {}.", label, demand, spec);
    }
  }
}

}  // namespace tideflow
