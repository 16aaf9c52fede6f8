// Before: a, b, c = loop(xs, xs) { (x, y) -> f(x, y), reshape(f(x, y)), x }
// After:  a = loop(xs) { (x) -> f(x, x) }; b = reshape(a); c = xs
//
// A loop takes each value once, and stacks only what cannot be had without it. What this leaves
// unused goes as dead code.

#include <map>
#include <memory>
#include <unordered_map>

#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/loop.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

/// The body, in which parameters that are given the same values have become one.
graph::Region with_shared_parameters(const graph::Loop& loop, const Values& inputs) {
  Graph body;
  Values arguments;
  std::map<std::pair<Value, bool>, Value> first;
  for (const Value old : loop.body->parameters()) {
    const std::size_t i = arguments.size();
    arguments.push_back(body.add_parameter(loop.body->spec(old)));
    if (i < loop.carries) continue;
    const bool is_sliced = i < loop.carries + loop.sliced;
    arguments[i] = first.try_emplace({inputs[i], is_sliced}, arguments[i]).first->second;
  }
  body.set_results(inline_graph(body, *loop.body, arguments));
  return std::make_shared<const Graph>(std::move(body));
}

Value without_reshape(const Graph& graph, Value value) {
  const Node* reshape = produced_by(graph, value, graph::names::kReshape);
  return reshape != nullptr ? reshape->inputs[0] : value;
}

}  // namespace

Graph simplify_loops(const Graph& graph, const graph::OpTable& ops) {
  return rewrite(graph, [&](Graph& out, Node node) -> std::optional<Values> {
    if (!node.is(graph::names::kLoop)) return std::nullopt;
    graph::Loop loop = graph::Loop::of(node.attrs);
    loop.body = with_shared_parameters(loop, node.inputs);
    node.attrs = loop.attrs();
    const Graph& body = *loop.body;
    Values outputs = add_like(out, node);

    std::unordered_map<Value, Value> stacks;
    for (std::size_t i = loop.carries; !loop.conditional && i < loop.carries + loop.sliced; ++i) {
      stacks.emplace(body.parameters()[i], node.inputs[i]);
    }
    for (std::size_t i = loop.carries; i < outputs.size(); ++i) {
      const Shape shape = out.spec(outputs[i]).shape;
      const Value row = body.results()[i];
      const Value source = shape.is_known() ? without_reshape(body, row) : row;
      outputs[i] = stacks.try_emplace(source, outputs[i]).first->second;
      if (out.spec(outputs[i]).shape == shape || !shape.is_known()) continue;
      outputs[i] = out.add(ops.reshape, {outputs[i]}, {{"shape", shape.sizes()}}, node.scope)[0];
    }
    return outputs;
  });
}

}  // namespace tideflow::compiler
