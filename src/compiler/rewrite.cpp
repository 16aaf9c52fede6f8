#include "compiler/rewrite.h"

#include <utility>

namespace tideflow::compiler {

void Rewriter::bind(const Values& old_values, const Values& new_values) {
  for (std::size_t i = 0; i < old_values.size(); ++i) bind(old_values[i], new_values[i]);
}

void Rewriter::copy_parameters() {
  for (const Value parameter : source_.parameters()) {
    bind(parameter, out_.add_parameter(source_.spec(parameter)));
  }
}

Values Rewriter::mapped(const Values& old_values) const {
  Values values;
  values.reserve(old_values.size());
  for (const Value value : old_values) values.push_back(mapped_[value]);
  return values;
}

void Rewriter::copy(const Node& node) {
  bind(node.outputs, out_.add(*node.op, mapped(node.inputs), node.attrs, node.scope));
}

Graph Rewriter::finish() {
  out_.set_results(mapped(source_.results()));
  return std::move(out_);
}

const Node* produced_by(const Graph& graph, Value value, std::string_view name) {
  const Node* node = graph.producer(value);
  return node != nullptr && node->is(name) && graph.is_static(*node) ? node : nullptr;
}

Values add_like(Graph& out, const Node& node) {
  return out.add(*node.op, node.inputs, node.attrs, node.scope);
}

Graph rewrite(const Graph& source, const Rule& rule) {
  Graph out;
  for (const Value parameter : source.parameters()) out.add_parameter(source.spec(parameter));
  out.set_results(rewrite_into(out, source, out.parameters(), rule));
  return out;
}

Values rewrite_into(Graph& out, const Graph& source, const Values& arguments, const Rule& rule) {
  Values mapped(source.value_count());
  for (std::size_t i = 0; i < arguments.size(); ++i) mapped[source.parameters()[i]] = arguments[i];
  for (Node node : source.nodes()) {
    for (Value& input : node.inputs) input = mapped[input];
    const std::optional<Values> replacement = rule(out, node);
    const Values outputs = replacement ? *replacement : add_like(out, node);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) mapped[node.outputs[i]] = outputs[i];
  }
  Values results = source.results();
  for (Value& result : results) result = mapped[result];
  return results;
}

}  // namespace tideflow::compiler
