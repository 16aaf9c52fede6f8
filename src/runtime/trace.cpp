#include "runtime/trace.h"

#include <algorithm>
#include <utility>

#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/deferred.h"
#include "runtime/tensor_impl.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/traces.h"

namespace tideflow {

Tensors select(const Tensors& tensors, const graph::Values& values) {
  Tensors selected;
  for (const graph::Value value : values) selected.push_back(tensors[value]);
  return selected;
}

Tensor with_dims(const Tensor& tensor, const Dims& sizes) {
  if (tensor.shape().is_known()) return tensor;
  auto impl = std::make_shared<Tensor::Impl>(tensor.impl());
  impl->sizes.clear();
  for (const Dim& size : sizes) impl->sizes.push_back(size.tensor());
  return Tensor(std::move(impl));
}

Trace::Trace()
    : outer_(thread_state().destination.trace),
      id_(next_id()),
      destination_(std::in_place, thread_state().destination, Destination{this}) {}

Trace::Trace(Unattached /*tag*/) : outer_(nullptr), id_(next_id()) {}

Tensor Trace::add_parameter(TensorSpec spec) {
  return symbol(graph_.add_parameter(std::move(spec)), {});
}

Tensor Trace::symbol(graph::Value value, Origin origin) {
  return make_symbol(graph_.spec(value), id_, value, std::move(origin));
}

graph::Values Trace::add_node(const graph::OpDef& op, const Tensors& inputs, graph::Attrs attrs) {
  graph::Values values;
  for (const Tensor& input : inputs) values.push_back(value_of(input));
  return graph_.add(op, std::move(values), std::move(attrs), thread_state().scope);
}

Traced Trace::finish(const Tensors& results) {
  graph::Values values;
  for (const Tensor& result : results) values.push_back(value_of(result));
  graph_.set_results(std::move(values));
  return {std::move(graph_), std::move(captures_)};
}

graph::Value Trace::value_of(const Tensor& tensor) {
  if (tensor.impl().trace == id_) return tensor.impl().value;
  if (const auto found = imported_.find(tensor.id()); found != imported_.end())
    return found->second;

  if (tensor.is_symbolic()) require_visible(tensor);
  const bool is_constant = !tensor.is_symbolic() && (tensor.id() > id_ || !destination_);
  if (!is_constant) captures_.push_back(tensor);
  const graph::Value value =
      is_constant ? graph_.add_constant(tensor.array()) : graph_.add_parameter(tensor.spec());
  imported_.emplace(tensor.id(), value);
  return value;
}

bool Trace::sees(const Tensor& symbol) const {
  return id_ == symbol.impl().trace || (outer_ != nullptr && outer_->sees(symbol));
}

void Trace::require_visible(const Tensor& symbol) const {
  if (sees(symbol)) return;
  if (is_deferred(symbol)) refuse_deferred(symbol);
  if (!symbol.impl().graph.expired()) {
    throw ValueError(fmt::format("A {} ({}) belongs to another graph than the one it is used in.",
                                 symbol.spec(), describe_origin(symbol)));
  }
  throw TracingError(fmt::format(
      "A {} ({}) is used outside the compiled function, loop body or branch that made it. "
      "Return it from there, or pass it as an argument. To collect the values of a loop, write "
      "them to a TensorArray: a list cannot be appended to.",
      symbol.spec(), describe_origin(symbol)));
}

void Trace::require_unassigned(const graph::Node& read) const {
  const graph::VariableResource& variable = graph::variable_of(read.attrs);
  const bool is_assigned = std::any_of(graph_.nodes().data(), &read, [&](const graph::Node& node) {
    return node.op == &graph::kAssignVariable && &graph::variable_of(node.attrs) == &variable;
  });
  if (!is_assigned) return;
  throw StateError(fmt::format(
      "A variable's initial value cannot depend on \"{}\" after a compiled function has assigned "
      "it. Create the variable outside the function.",
      variable.name()));
}

Tensor Trace::evaluate_now(const Tensor& tensor) {
  if (!tensor.is_symbolic()) return tensor;
  require_visible(tensor);
  if (tensor.impl().trace != id_) return outer_->evaluate_now(tensor);

  evaluated_.resize(graph_.value_count());
  std::vector<bool> needed(graph_.value_count());
  needed[tensor.impl().value] = true;
  std::vector<const graph::Node*> ancestors;
  for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
    const auto is_needed = [&](graph::Value value) {
      return needed[value] && !evaluated_[value].defined();
    };
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_needed)) continue;
    if (node->op == &graph::kReadVariable) require_unassigned(*node);
    for (const graph::Value input : node->inputs) needed[input] = true;
    ancestors.push_back(&*node);
  }

  const graph::Values& parameters = graph_.parameters();
  const std::size_t argument_count = parameters.size() - captures_.size();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!needed[parameters[i]]) continue;
    if (i < argument_count) {
      throw StateError(
          "A variable's initial value cannot depend on the arguments of a compiled function. "
          "Create the variable outside it, or from shapes alone.");
    }
    evaluated_[parameters[i]] = evaluate_now(captures_[i - argument_count]);
  }

  const EagerScope eager;
  std::for_each(ancestors.rbegin(), ancestors.rend(),
                [&](const graph::Node* node) { replay_node(*node, evaluated_); });
  return evaluated_[tensor.impl().value];
}

}  // namespace tideflow
