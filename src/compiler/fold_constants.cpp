// Before: reshape(x: float32[32, 3], dimension(x, 0) * 3) shape=[?]
// After:  reshape(x) shape=[96]
//
// Sizes and values fold in one sweep, because each can be what the other waits for.

#include <algorithm>

#include "compiler/passes.h"
#include "compiler/rewrite.h"
#include "graph/primitives.h"
#include "tideflow/core/error.h"

namespace tideflow::compiler {
namespace {

/// Moves the sizes that have become constants from the node's inputs into its attributes.
Node with_known_sizes(const Graph& graph, Node node) {
  const std::size_t operands = node.operand_count();
  if (operands == node.inputs.size()) return node;
  const Values sizes(node.inputs.begin() + static_cast<std::ptrdiff_t>(operands),
                     node.inputs.end());
  node.inputs.resize(operands);
  Ints values;
  for (const Value size : sizes) {
    const Array* constant = graph.constant(size);
    values.push_back(constant != nullptr ? graph::size_from(*constant) : graph::kDynamic);
    if (constant == nullptr) node.inputs.push_back(size);
  }
  node.attrs = node.attrs.with_sizes(values);
  return node;
}

std::int64_t element_count(const Graph& graph, const Values& values) {
  std::int64_t count = 0;
  for (const Value value : values) count += graph.spec(value).shape.size();
  return count;
}

bool should_fold(const Graph& graph, const Node& node) {
  // A constant that grows, such as a large fill, is cheaper made inside a fused kernel than loaded.
  constexpr std::int64_t kAlwaysFolded = 64;
  return node.op != &graph::kConstant && node.op->is_pure() &&
         std::all_of(node.inputs.begin(), node.inputs.end(),
                     [&](Value input) { return graph.constant(input) != nullptr; }) &&
         element_count(graph, node.outputs) <=
             std::max(element_count(graph, node.inputs), kAlwaysFolded);
}

std::optional<Arrays> try_to_evaluate(const Graph& graph, const Node& node,
                                      const graph::Device& device) {
  std::vector<const Array*> inputs;
  for (const Value input : node.inputs) inputs.push_back(graph.constant(input));
  try {
    return graph::evaluate(device, *node.op, inputs, node.attrs);
  } catch (const ValueError&) {
    return std::nullopt;  // It will throw again when it runs, in its place among the effects.
  }
}

}  // namespace

Graph fold_constants(const Graph& graph, const graph::Device& device) {
  return rewrite(graph, [&](Graph& out, const Node& node) -> std::optional<Values> {
    if (node.op == &graph::kDimension) {
      const std::int64_t size = out.spec(node.inputs[0]).shape[node.attrs.integer("axis")];
      if (size != kUnknown) return Values{out.add_constant(scalar_array(size))};
    }
    Values outputs = add_like(out, with_known_sizes(out, node));
    const Node& added = out.nodes().back();
    if (!should_fold(out, added)) return outputs;
    if (const std::optional<Arrays> results = try_to_evaluate(out, added, device)) {
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = out.add_constant((*results)[i]);
    }
    return outputs;
  });
}

}  // namespace tideflow::compiler
