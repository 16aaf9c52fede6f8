#include "compiler/effects.h"

#include "graph/resources.h"

namespace tideflow::compiler {

using graph::Effect;

bool can_throw(const graph::Graph& graph, const graph::Node& node) {
  if (!graph.is_static(node) || node.op->effect == Effect::asserts) return true;
  if (node.op->effect != Effect::validates) return false;
  // Elementwise ops only reject integers, such as a divisor of zero. Floats have NaN for that.
  return node.op->kind != graph::OpKind::elementwise ||
         !is_floating(graph.spec(node.outputs[0]).dtype);
}

bool is_barrier(const graph::Graph& graph, const graph::Node& node) {
  return can_throw(graph, node) || node.op->effect == Effect::calls_host;
}

bool clobbers_variables(const graph::Node& node) {
  return node.op->effect == Effect::calls_host &&
         graph::host_function_of(node.attrs).access() != graph::VariableAccess::reads;
}

}  // namespace tideflow::compiler
