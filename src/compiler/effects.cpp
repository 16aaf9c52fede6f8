#include "compiler/effects.h"

#include <algorithm>

#include "compiler/regions.h"
#include "graph/primitives.h"

namespace tideflow::compiler {

using graph::Effect;

bool can_throw(const graph::Graph& graph, const graph::Node& node) {
  if (!graph.is_static(node) || node.op->effect == Effect::asserts) return true;
  if (node.op->effect == Effect::nested) return true;  // If only by being interrupted.
  if (node.op->effect != Effect::validates) return false;
  // Elementwise ops only reject integers, such as a divisor of zero. Floats have NaN for that.
  return node.op->kind != graph::OpKind::elementwise ||
         !is_floating(graph.spec(node.outputs[0]).dtype);
}

bool is_barrier(const graph::Graph& graph, const graph::Node& node) {
  return can_throw(graph, node) || node.op->effect == Effect::calls_host;
}

bool is_observable(const graph::Node& node) {
  return any_within(node, [](const graph::Node& inner) {
    const Effect effect = inner.op->effect;
    return !inner.op->is_pure() && effect != Effect::reads_variable && effect != Effect::nested;
  });
}

bool may_be_stream(const graph::VariableResource& variable) {
  return variable.spec() == TensorSpec{{2}, int64};
}

bool clobbers_variables(const graph::Node& node) {
  return any_within(node, [&](const graph::Node& inner) {
    if (inner.op == &graph::kAssignVariable) return &inner != &node;
    return inner.op->effect == Effect::calls_host &&
           graph::host_function_of(inner.attrs).access() != graph::VariableAccess::reads;
  });
}

bool may_assign(const graph::Node& node, const graph::VariableResource& variable) {
  return any_within(node, [&](const graph::Node& inner) {
    if (inner.op == &graph::kAssignVariable) return &graph::variable_of(inner.attrs) == &variable;
    if (inner.op->effect != Effect::calls_host) return false;
    const graph::VariableAccess access = graph::host_function_of(inner.attrs).access();
    return access == graph::VariableAccess::writes ||
           (access == graph::VariableAccess::draws && may_be_stream(variable));
  });
}

bool is_sealed(const graph::Graph& graph) {
  for (graph::Value value = 0; value < graph.value_count(); ++value) {
    const TensorSpec& spec = graph.spec(value);
    if (!spec.shape.is_known() || spec.dtype == DType::string) return false;
  }
  return std::all_of(graph.nodes().begin(), graph.nodes().end(),
                     [&](const graph::Node& node) { return is_sealed(graph, node); });
}

bool is_sealed(const graph::Graph& graph, const graph::Node& node) {
  if (!graph.is_static(node)) return false;
  if (node.op->effect != Effect::nested) {
    return node.op->is_pure() || node.op->effect == Effect::asserts;
  }
  const std::vector<const graph::Graph*> regions = regions_of(node);
  return std::all_of(regions.begin(), regions.end(),
                     [](const graph::Graph* region) { return is_sealed(*region); });
}

}  // namespace tideflow::compiler
