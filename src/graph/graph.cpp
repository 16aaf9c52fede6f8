#include "graph/graph.h"

#include <algorithm>
#include <utility>

#include "graph/primitives.h"
#include "tideflow/core/error.h"

namespace tideflow::graph {

Value Graph::add_parameter(TensorSpec spec) {
  parameters_.push_back(static_cast<Value>(values_.size()));
  values_.push_back({std::move(spec), -1});
  return parameters_.back();
}

Values Graph::add(const OpDef& op, Values inputs, Attrs attrs, Scope scope) {
  Node node{&op, std::move(inputs), std::move(attrs), std::move(scope), {}};
  std::vector<const TensorSpec*> operands(node.operand_count());
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = &spec(node.inputs[i]);

  Specs outputs;
  try {
    outputs = op.infer({operands, node.attrs});
  } catch (Error& error) {
    error.attribute_to(op.name, path_of(node.scope));
    throw;
  }
  for (TensorSpec& output : outputs) {
    node.outputs.push_back(static_cast<Value>(values_.size()));
    values_.push_back({std::move(output), static_cast<std::int64_t>(nodes_.size())});
  }
  nodes_.push_back(std::move(node));
  return nodes_.back().outputs;
}

Value Graph::add_constant(Array value) {
  return add(kConstant, {}, {{"value", std::move(value)}}).front();
}

const Node* Graph::producer(Value value) const {
  const std::int64_t node = values_[value].node;
  return node < 0 ? nullptr : &nodes_[node];
}

const Array* Graph::constant(Value value) const {
  const Node* node = producer(value);
  return node != nullptr && node->op == &kConstant ? &node->attrs.array("value") : nullptr;
}

bool Graph::is_static(const Node& node) const {
  const auto is_known = [&](Value value) { return spec(value).shape.is_known(); };
  return node.attrs.dynamic_count() == 0 &&
         std::all_of(node.inputs.begin(), node.inputs.end(), is_known) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_known);
}

}  // namespace tideflow::graph
