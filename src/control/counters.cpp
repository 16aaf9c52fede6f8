#include "control/counters.h"

#include <utility>

#include "graph/primitives.h"
#include "ops/rows.h"

namespace tideflow {

Counters::Counters(const LoopDraft& draft) : draft_(draft), body_(draft.body.graph) {
  for (std::size_t i = 0; i < draft.carries.size(); ++i) {
    const TensorSpec& spec = body_.spec(body_.parameters()[i]);
    if (spec.shape.rank() == 0 && (spec.dtype == int32 || spec.dtype == int64)) {
      counts_[body_.parameters()[i]] = {i, 0};
    }
  }
  for (const graph::Node& node : body_.nodes()) visit(node);
}

const Counters::Count* Counters::find(graph::Value value) const {
  const auto found = counts_.find(value);
  return found != counts_.end() && stride(found->second.carry) != 0 ? &found->second : nullptr;
}

std::int64_t Counters::stride(std::size_t carry) const {
  const auto next = counts_.find(body_.results()[carry]);
  return next != counts_.end() && next->second.carry == carry && next->second.is_plain()
             ? next->second.offset
             : 0;
}

void Counters::visit(const graph::Node& node) {
  if (node.inputs.empty() || node.outputs.size() != 1) return;
  const TensorSpec& spec = body_.spec(node.outputs[0]);
  const bool is_swapped = node.is(graph::names::kAdd) && !counts_.contains(node.inputs[0]);
  const auto source = counts_.find(node.inputs[is_swapped ? 1 : 0]);
  if (source == counts_.end() || spec.shape.size() != 1) return;

  Count count = source->second;
  if (node.is(graph::names::kAdd) || node.is("subtract")) {
    const Tensor number = draft_.outside(node.inputs[is_swapped ? 0 : 1]);
    if (!count.is_plain() || !number.defined() || number.is_symbolic()) return;
    // Larger numbers are not worth the care that overflow would take.
    if (!std::in_range<std::int32_t>(number.item<std::int64_t>())) return;
    count.offset += (node.is("subtract") ? -1 : 1) * number.item<std::int64_t>();
  } else if (node.is(kCheckRangeName)) {
    count.action = node.attrs.text("action");
    if (node.attrs.ints("count")[0] != 1) return;
  } else if (node.is("wrap_indices")) {
    count.wraps = true;
  } else if (!node.is(graph::names::kReshape) && (!node.is("cast") || spec.dtype != int64)) {
    return;
  }
  counts_[node.outputs[0]] = std::move(count);
}

}  // namespace tideflow
