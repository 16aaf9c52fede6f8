#include "runtime/open_graph.h"

#include <algorithm>
#include <utility>

#include "cpu/device.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"

namespace tideflow {
namespace {

/// Whether it has data that would be different at another time.
bool is_eager_state(const Tensor& x) {
  if (!x.defined() || x.is_symbolic()) return false;
  const Origin& origin = x.impl().origin;
  return origin.variables[0] || (origin.op == &graph::kHostCall && x.dtype() == int64 &&
                                 x.shape() == Shape{2});  // The key of a draw.
}

bool may_join_graphs() {
  const Destination& here = thread_state().destination;
  return !here.is_fixed && (here.trace == nullptr || OpenGraph::being_built() != nullptr);
}

/// Nothing unless the op can run now. If it fails, that is for a session that needs it to report.
Arrays results_on_constants(const graph::OpDef& op, const Tensors& inputs,
                            const graph::Attrs& attrs) {
  if (!op.is_pure() || std::ranges::any_of(inputs, &Tensor::is_symbolic)) return {};
  std::vector<const Array*> arrays;
  for (const Tensor& x : inputs) {
    // Not through `array()`, which would count as a use that no feed can reach.
    arrays.push_back(x.impl().data.defined() ? &x.impl().data : &x.array());
  }
  try {
    return graph::evaluate(cpu::device(), op, arrays, attrs);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

OpenGraph* OpenGraph::being_built() {
  return dynamic_cast<OpenGraph*>(thread_state().destination.trace);
}

OpenGraph* OpenGraph::around() {
  Trace* trace = thread_state().destination.trace;
  return trace != nullptr ? dynamic_cast<OpenGraph*>(&trace->outermost()) : nullptr;
}

Tensor OpenGraph::symbol(graph::Value value, Origin origin) {
  auto impl = std::make_shared<Tensor::Impl>(Trace::symbol(value, std::move(origin)).impl());
  impl->graph = weak_from_this();
  return Tensor(std::move(impl));
}

Tensor OpenGraph::known(graph::Value value, Array data, Origin origin) {
  auto impl = std::make_shared<Tensor::Impl>(symbol(value, std::move(origin)).impl());
  impl->data = std::move(data);
  impl->trace = 0;
  return Tensor(std::move(impl));
}

Tensors OpenGraph::add_op(const graph::OpDef& op, const Tensors& inputs, const graph::Attrs& attrs,
                          const Origin& origin) {
  const graph::Values values = add_node(op, inputs, attrs);
  const Arrays data = results_on_constants(op, inputs, attrs);
  Tensors outputs;
  for (std::size_t i = 0; i < values.size(); ++i) {
    outputs.push_back(data.empty() ? symbol(values[i], origin) : known(values[i], data[i], origin));
  }
  return outputs;
}

bool OpenGraph::has(const Tensor& tensor) const { return tensor.impl().graph.lock().get() == this; }

GraphEntry::GraphEntry(std::shared_ptr<OpenGraph> graph) : graph_(std::move(graph)) {
  Destination& here = thread_state().destination;
  if (graph_ && here.trace != graph_.get()) destination_.emplace(here, Destination{graph_.get()});
}

std::shared_ptr<OpenGraph> graph_to_join(std::span<const Tensor> inputs) {
  std::shared_ptr<OpenGraph> of_constant;
  for (const Tensor& x : inputs) {
    if (!x.defined() || x.impl().graph.expired()) continue;
    if (!may_join_graphs()) return nullptr;
    std::shared_ptr<OpenGraph> graph = x.impl().graph.lock();
    if (!x.is_symbolic()) {
      of_constant = std::move(graph);
      continue;
    }
    if (graph.get() == OpenGraph::being_built()) return nullptr;
    if (const auto state = std::ranges::find_if(inputs, is_eager_state); state != inputs.end()) {
      throw StateError(fmt::format(
          "a graph would keep {} as a constant, since that was computed eagerly. Compute it inside "
          "the graph's as_default(), or after disable_eager_execution().",
          describe_origin(*state)));
    }
    return graph;
  }
  // A constant has data, so code that shows any sign of being eager may stay so.
  const Destination& here = thread_state().destination;
  const bool joins = of_constant && here.trace == nullptr && here.recorders.empty() &&
                     of_constant->is_default() && std::ranges::none_of(inputs, is_eager_state);
  return joins ? of_constant : nullptr;
}

std::shared_ptr<OpenGraph> graph_to_join(const Variable& variable) {
  if (!variable.defined()) return nullptr;
  const std::weak_ptr<OpenGraph>& owner = variable.state()->graph;
  if (owner.expired()) return nullptr;
  if (!may_join_graphs()) {
    if (OpenGraph::around() != nullptr || thread_state().runs_session) return nullptr;
    throw StateError(fmt::format(
        "The variable \"{}\" belongs to a graph, so only a session has its value. Use it in that "
        "graph, or make it outside any.",
        variable.name()));
  }
  std::shared_ptr<OpenGraph> graph = owner.lock();
  return graph.get() == OpenGraph::being_built() ? nullptr : graph;
}

std::shared_ptr<OpenGraph> graph_to_join_for(const Nest& arguments) {
  if (arguments.kind() == Nest::Kind::tensor) {
    const Tensor& x = arguments.tensor();
    return x.is_symbolic() ? graph_to_join({&x, 1}) : nullptr;
  }
  if (const auto* variable = std::get_if<Variable>(&arguments.static_value())) {
    return graph_to_join(*variable);
  }
  for (const Nest& item : arguments.items()) {
    if (std::shared_ptr<OpenGraph> graph = graph_to_join_for(item)) return graph;
  }
  return nullptr;
}

}  // namespace tideflow
