#include "autodiff/pull_back.h"

#include <utility>

#include "autodiff/backpropagate.h"
#include "compiler/passes.h"
#include "compiler/rewrite.h"
#include "graph/primitives.h"
#include "runtime/trace.h"
#include "runtime/variable_state.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

using graph::Graph;
using graph::Value;
using graph::Values;

/// What a tape would have recorded, had `forward` run on `values`.
Records records_of(const Graph& forward, const Tensors& values) {
  Records records;
  for (const graph::Node& node : forward.nodes()) {
    if (node.op == &graph::kReadVariable) {
      records.push_back(std::make_shared<const Record>(
          record_of_read(variable_from(node.attrs), values[node.outputs[0]])));
    } else if (node.op->gradient != nullptr) {
      records.push_back(
          std::make_shared<const Record>(Record{node.op, select(values, node.inputs), node.attrs,
                                                node.scope, select(values, node.outputs)}));
    }
  }
  return records;
}

/// `pullback.graph` offers a parameter for every one of `pullback.residuals`. Keeps those in use.
void drop_unused_residuals(Pullback& pullback) {
  const Graph backward = compiler::remove_dead_code(pullback.graph);
  const std::vector<bool> live = compiler::live_values(backward);
  const std::size_t seed_count = backward.parameters().size() - pullback.residuals.size();

  compiler::Rewriter rewriter(backward);
  Values used;
  for (std::size_t i = 0; i < backward.parameters().size(); ++i) {
    const Value parameter = backward.parameters()[i];
    if (i >= seed_count && !live[parameter]) continue;
    if (i >= seed_count) used.push_back(pullback.residuals[i - seed_count]);
    rewriter.bind(parameter, rewriter.out().add_parameter(backward.spec(parameter)));
  }
  for (const graph::Node& node : backward.nodes()) rewriter.copy(node);
  pullback.graph = rewriter.finish();
  pullback.residuals = std::move(used);
}

Tensors wanted_gradients(Records records, const std::vector<Seed>& seeds, const Tensors& sources,
                         const std::vector<bool>& wanted) {
  Tensors wanted_sources;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (wanted[i]) wanted_sources.push_back(sources[i]);
  }
  const Tensors found = backpropagate(std::move(records), seeds, wanted_sources);
  Tensors gradients;
  auto next = found.begin();
  for (const bool is_wanted : wanted) gradients.push_back(is_wanted ? *next++ : Tensor());
  return gradients;
}

}  // namespace

Graph with_nested_residuals(const Graph& graph) {
  return compiler::rewrite(graph, [](Graph& out, const graph::Node& node) -> std::optional<Values> {
    if (node.op->with_residuals == nullptr) return std::nullopt;
    return out.add(*node.op, node.inputs, node.op->with_residuals(node.attrs), node.scope);
  });
}

Tensors parameter_gradients(const Graph& forward, const Tensors& values,
                            const std::vector<Seed>& seeds, const std::vector<bool>& wanted) {
  return wanted_gradients(records_of(forward, values), seeds, select(values, forward.parameters()),
                          wanted);
}

Pullback pull_back(const Graph& forward, const Variables& variables, const Values& seeded,
                   const std::vector<bool>& wanted) {
  const EagerScope eager;
  Trace trace;
  Pullback pullback;

  Tensors incoming;
  for (const Value value : seeded) incoming.push_back(trace.add_parameter(forward.spec(value)));
  Tensors values;
  for (Value value = 0; value < forward.value_count(); ++value) {
    const Array* constant = forward.constant(value);
    if (constant == nullptr) pullback.residuals.push_back(value);
    values.push_back(constant != nullptr ? Tensor(*constant)
                                         : trace.add_parameter(forward.spec(value)));
  }

  std::vector<Seed> seeds;
  seeds.reserve(seeded.size());
  for (std::size_t i = 0; i < seeded.size(); ++i) seeds.push_back({values[seeded[i]], incoming[i]});
  Tensors sources = select(values, forward.parameters());
  for (const Variable& variable : variables) sources.push_back(variable.state()->source);

  Tensors gradients = wanted_gradients(records_of(forward, values), seeds, sources, wanted);
  for (const Tensor& gradient : gradients) pullback.connected.push_back(gradient.defined());
  std::erase_if(gradients, [](const Tensor& tensor) { return !tensor.defined(); });

  pullback.graph = trace.finish(gradients).graph;  // Rules capture nothing: they have no state.
  drop_unused_residuals(pullback);
  return pullback;
}

}  // namespace tideflow
