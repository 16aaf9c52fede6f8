// The part of `trace.h` that goes the other way: from a graph back to calls of its ops.
#include <cstddef>
#include <utility>

#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/stepping.h"
#include "runtime/trace.h"
#include "runtime/variable_state.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

using graph::Graph;
using graph::Node;

Tensors call_op(const Node& node, Tensors inputs) {
  if (node.op == &graph::kConstant) return {Tensor(node.attrs.array("value"))};
  if (node.op == &graph::kReadVariable) return {variable_from(node.attrs).value()};
  if (node.op == &graph::kAssignVariable) {
    variable_from(node.attrs).assign(inputs[0]);
    return {};
  }
  Tensors sizes(inputs.begin() + static_cast<std::ptrdiff_t>(node.operand_count()), inputs.end());
  inputs.resize(node.operand_count());
  return apply_multi(*node.op, std::move(inputs), {node.attrs, std::move(sizes)});
}

Arrays arrays_of(const Tensors& tensors) {
  Arrays arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(tensor.array());
  return arrays;
}

Arrays replay_on(const Graph& graph, const Arrays& arguments) {
  return arrays_of(replay(graph, Tensors(arguments.begin(), arguments.end())));
}

}  // namespace

Tensors replay(const Graph& graph, const Tensors& arguments) {
  Tensors values(graph.value_count());
  for (std::size_t i = 0; i < arguments.size(); ++i) values[graph.parameters()[i]] = arguments[i];
  for (const Node& node : graph.nodes()) replay_node(node, values);
  return select(values, graph.results());
}

void replay_node(const Node& node, Tensors& values) {
  const Override scope(thread_state().scope, node.scope);
  Tensors outputs = call_op(node, select(values, node.inputs));
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    values[node.outputs[i]] = std::move(outputs[i]);
}

Arrays replay_nested(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs) {
  const EagerScope unrecorded;
  if (op.name == graph::names::kLoop) {
    const graph::Loop loop = graph::Loop::of(attrs);
    return step_through(loop, arrays_of(inputs),
                        [&](Arrays& arguments) { return replay_on(*loop.body, arguments); });
  }
  const graph::Branch branch = graph::Branch::of(attrs);
  const graph::Branch::Arm& arm = branch.arms[branch.chosen(inputs[0].array().data())];
  return branch_outputs(arm, branch.output_specs(),
                        replay_on(*arm.body, arrays_of({inputs.begin() + 1, inputs.end()})));
}

}  // namespace tideflow
