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

Values add_like(Graph& out, const Node& node) {
  return out.add(*node.op, node.inputs, node.attrs, node.scope);
}

Graph rewrite(const Graph& source, const Rule& rule) {
  Rewriter rewriter(source);
  rewriter.copy_parameters();
  for (Node node : source.nodes()) {
    node.inputs = rewriter.mapped(node.inputs);
    const std::optional<Values> replacement = rule(rewriter.out(), node);
    rewriter.bind(node.outputs, replacement ? *replacement : add_like(rewriter.out(), node));
  }
  return rewriter.finish();
}

}  // namespace tideflow::compiler
