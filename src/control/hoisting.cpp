#include "control/hoisting.h"

#include <algorithm>

#include "compiler/effects.h"
#include "compiler/passes.h"
#include "control/saved_ops.h"
#include "ops/definition.h"
#include "runtime/variable_state.h"

namespace tideflow {
namespace {

/// (read, source) -> read, with its gradient going to the source.
const OpDef kReadOf = {
    .name = "read_of",
    .kind = OpKind::view,
    .infer = [](const Signature& use) -> Specs { return {use.input(0)}; },
    .gradient = [](const Backward& b) -> Gradients { return {Tensor(), b.upstream()}; },
};

/// A loop may take no steps, so what leaves it must not be able to reject its data, or to reject a
/// tensor for being empty.
bool is_harmless(const graph::Graph& graph, const graph::Node& node) {
  if (node.op->kind == OpKind::elementwise && is_floating(graph.spec(node.outputs[0]).dtype)) {
    return node.op->is_pure();
  }
  const bool only_takes_shapes = node.op->kind == OpKind::view ||
                                 node.is(graph::names::kBroadcastTo) ||
                                 node.is(graph::names::kSumTo);
  const bool takes_any_size = node.op->kind != OpKind::general || node.op == &graph::kDimension ||
                              node.is(graph::names::kTranspose) || node.is(graph::names::kConcat);
  return node.op->effect == Effect::none && (graph.is_static(node) || only_takes_shapes ||
                                             (takes_any_size && node.attrs.dynamic_count() == 0));
}

/// These cost nothing inside, where passes can see what they are.
bool is_remade_inside(const graph::Node& node) {
  return node.op == &graph::kConstant || node.is(graph::names::kBroadcastTo);
}

}  // namespace

HoistedRegion::HoistedRegion(const Traced& region)
    : graph_(compiler::remove_dead_code(region.graph)), outside_(graph_.value_count()) {
  const std::size_t first_capture = graph_.parameters().size() - region.captures.size();
  for (std::size_t i = 0; i < region.captures.size(); ++i) {
    fix_value(first_capture + i, region.captures[i]);
  }

  struct Read {
    Tensor value;
    bool is_assigned;
  };
  std::unordered_map<const graph::Resource*, Read> reads;
  for (const graph::Node& node : graph_.nodes()) {
    if (node.op != &graph::kReadVariable) continue;
    const graph::VariableResource& variable = graph::variable_of(node.attrs);
    if (!reads.contains(&variable)) {
      const auto assigns = [&](const graph::Node& other) {
        return compiler::may_assign(other, variable);
      };
      reads[&variable] = {variable_from(node.attrs).value(),
                          std::any_of(graph_.nodes().begin(), graph_.nodes().end(), assigns)};
    }
    const auto& [value, is_assigned] = reads[&variable];
    if (!is_assigned) {
      outside_[node.outputs[0]] = value;
    } else if (is_floating(value.dtype())) {
      sources_[node.outputs[0]] = value;
    }
  }
}

void HoistedRegion::fix_value(std::size_t parameter, const Tensor& value) {
  outside_[graph_.parameters()[parameter]] = value;
}

void HoistedRegion::fix_shape(std::size_t parameter, const Tensor& value) {
  shaped_like_[graph_.parameters()[parameter]] = value;
}

void HoistedRegion::hoist_invariants() {
  const auto is_outside = [&](graph::Value value) { return outside_[value].defined(); };
  for (const graph::Node& node : graph_.nodes()) {
    if (node.op == &graph::kDimension && shaped_like_.contains(node.inputs[0])) {
      outside_[node.outputs[0]] =
          dim(shaped_like_[node.inputs[0]], node.attrs.integer("axis")).tensor();
    } else if (is_harmless(graph_, node) &&
               std::all_of(node.inputs.begin(), node.inputs.end(), is_outside)) {
      replay_node(node, outside_);
    }
  }
}

Tensors HoistedRegion::replay(const Tensors& arguments) const {
  Tensors values = outside_;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Tensor& value = values[graph_.parameters()[i]];
    if (!value.defined()) value = arguments[i];
  }
  for (const graph::Node& node : graph_.nodes()) {
    const bool is_hoisted = !node.outputs.empty() && outside_[node.outputs[0]].defined();
    if (is_hoisted && !is_remade_inside(node)) continue;
    replay_node(node, values);
    if (node.op != &graph::kReadVariable || !sources_.contains(node.outputs[0])) continue;
    Tensor& read = values[node.outputs[0]];
    read = apply(kReadOf, {read, sources_.at(node.outputs[0])});
  }
  return select(values, graph_.results());
}

graph::SavedOps hoisting_ops() { return {{&kReadOf, 2}}; }

}  // namespace tideflow
