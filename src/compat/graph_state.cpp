#include "compat/graph_state.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "compat/late.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1 {

using graph::Value;

namespace {

graph::Attrs operation_attrs() { return {{"value", scalar_array(true)}}; }

}  // namespace

std::string Snapshot::describe(Value value) const {
  if (!values[value].name.empty()) return fmt::format("\"{}\"", values[value].name);
  if (ir.producer(value) == nullptr) return "that has no name";
  const graph::Node& node = *ir.producer(value);
  const LateCode* code = late_code_of(node);
  return fmt::format("the result of {}{}", code != nullptr ? code->name : node.op->name,
                     node.scope ? fmt::format(" in \"{}\"", *node.scope) : "");
}

Ordering& ordering() {
  thread_local Ordering present;
  return present;
}

std::string type_name(std::string_view op) {
  if (op == "constant") return "Const";
  if (op == "matmul") return "MatMul";
  std::string name;
  for (char before = '_'; const char letter : op) {
    if (letter != '_') name += before == '_' ? static_cast<char>(std::toupper(letter)) : letter;
    before = letter;
  }
  return name;
}

void for_each_within(const graph::Node& node,
                     const std::function<void(const graph::Node&)>& visit) {
  visit(node);
  for (const graph::Attrs::Entry& entry : node.attrs.entries()) {
    const auto* region = std::get_if<graph::Region>(&entry.value);
    if (region == nullptr) continue;
    for (const graph::Node& inner : (*region)->nodes()) for_each_within(inner, visit);
  }
}

Graph::State& Graph::State::current() { return get_default_graph().state(); }

Graph::State& Graph::State::of(const Tensor& tensor, std::string_view op) {
  const std::optional<Graph> graph = graph_of(tensor);
  if (graph) return graph->state();
  fail<StateError>(op, "this {} is not of a graph, or its graph no longer exists.", tensor.spec());
}

void Graph::State::require_open() const {
  if (is_finalized) throw StateError("the graph is finalized, so nothing can be added to it.");
}

Value Graph::State::value_of(const Tensor& tensor) {
  return has(tensor) ? tensor.impl().value : Trace::value_of(tensor);
}

graph::Values Graph::State::append(const graph::OpDef& op, const Tensors& inputs,
                                   graph::Attrs attrs, NodeIndices after) {
  graph::Values outputs = Trace::add_node(op, inputs, std::move(attrs));
  after_.resize(graph().nodes().size());
  after_.back() = std::move(after);
  values_.resize(graph().value_count());
  const bool is_open = std::ranges::any_of(graph().nodes().back().inputs,
                                           [&](Value x) { return values_[x].has_open_rank; });
  for (const Value output : outputs) values_[output].has_open_rank = is_open;
  return outputs;
}

graph::Values Graph::State::add_node(const graph::OpDef& op, const Tensors& inputs,
                                     graph::Attrs attrs) {
  const auto held = lock();
  require_open();
  Ordering unordered;
  Ordering& order = ordering().graph == id() ? ordering() : unordered;
  NodeIndices after = order.after;
  // A region's reads of variables are moved out, to just before it.
  if (op.effect == graph::Effect::nested || &op == &graph::kReadVariable) {
    after.insert(after.end(), order.before_region.begin(), order.before_region.end());
    if (op.effect == graph::Effect::nested) order.before_region.clear();
  }
  if (order.last_effect && !op.is_pure()) after.push_back(*order.last_effect);

  if (!order.chains &&
      (&op == &graph::kAssignVariable ||
       (&op == &graph::kHostCall && graph::host_function_of(attrs).results().empty()))) {
    throw StateError(
        "this changes something, but gives nothing that a session could run. Use its counterpart "
        "in compat.v1, or call it in a tf.function or, from C++, in v1::effects_of.");
  }

  graph::Values outputs = append(op, inputs, std::move(attrs), std::move(after));
  if (order.chains && has_effects(graph().nodes().back())) order.last_effect = after_.size() - 1;
  for_each_within(graph().nodes().back(), [&](const graph::Node& node) { adopt_variables(node); });
  return outputs;
}

void Graph::State::adopt_variables(const graph::Node& node) {
  if (node.op != &graph::kReadVariable && node.op != &graph::kAssignVariable) return;
  const Variable variable = variable_from(node.attrs);
  if (!variables.try_emplace(variable.state().get(), VariableNotes{variable}).second) return;
  collections[std::string(keys::kGlobalVariables)].push_back(Nest::of(variable));
  if (variable.trainable() && is_floating(variable.dtype())) {
    collections[std::string(keys::kTrainableVariables)].push_back(Nest::of(variable));
  }
}

Tensor Graph::State::symbol(Value value, Origin origin) {
  const auto held = lock();
  return OpenGraph::symbol(value, std::move(origin));
}

bool Graph::State::is_default() const { return &current() == this; }

void Graph::State::note_use_of_data(Value value) {
  const auto held = lock();
  for (graph::Values left = {value}; !left.empty();) {
    const Value next = left.back();
    left.pop_back();
    if (std::exchange(values_[next].is_built_in, true)) continue;
    const graph::Values& inputs = graph().producer(next)->inputs;
    left.insert(left.end(), inputs.begin(), inputs.end());
  }
}

Nest Graph::State::with_effects(const std::function<Nest()>& body) {
  Ordering inner = ordering().graph == id() ? ordering() : Ordering{id()};
  const std::optional<std::size_t> before = inner.last_effect;
  inner.chains = true;
  Nest results;
  std::optional<std::size_t> last;
  {
    const Override chained(ordering(), std::move(inner));
    results = body();
    last = ordering().last_effect;
    if (last == before) return results;
    ordering().after.push_back(*last);
    results = results.is_none() ? Nest(add_operation()) : results.map([&](const Tensor& result) {
      const bool stays_operation = has(result) && notes(result.impl().value).is_operation;
      if (!stays_operation) return identity(result);
      const Override both(ordering().after, NodeIndices{*last, producers_of({result})[0]});
      return add_operation();
    });
  }
  if (ordering().graph == id() && ordering().chains) ordering().last_effect = last;
  return results;
}

std::function<void()> Graph::State::bookmark() {
  const auto held = lock();
  std::set<std::string> claimed;
  for (const auto& [name, shared] : shared_variables) {
    if (!shared.is_unclaimed) claimed.insert(name);
  }
  return [this, scopes = names.opened_scopes, claimed = std::move(claimed)] {
    const auto again = lock();
    names.opened_scopes = scopes;
    for (auto& [name, shared] : shared_variables) shared.is_unclaimed = !claimed.contains(name);
  };
}

Tensor Graph::State::add_placeholder(const TensorSpec& spec, bool has_open_rank) {
  const auto held = lock();
  require_open();
  Tensor placeholder = add_parameter(spec);
  values_.resize(graph().value_count());
  values_.back().has_open_rank = has_open_rank;
  return placeholder;
}

Operation Graph::State::add_operation() {
  const auto held = lock();
  const Value value = add_node(graph::kConstant, {}, operation_attrs())[0];
  values_[value].is_operation = true;
  return symbol(value, {});
}

Operation Graph::State::operation_of(Value value) {
  const auto held = lock();
  if (values_[value].is_operation) return symbol(value, {});
  if (!operations_.contains(value)) {
    const Value made =
        append(graph::kConstant, {}, operation_attrs(), producers_of({symbol(value, {})}))[0];
    // It shares the tensor's name, under which `by_name` keeps the tensor.
    values_[made] = {.name = values_[value].name, .is_operation = true};
    operations_.emplace(value, made);
  }
  return symbol(operations_.at(value), {});
}

Tensor Graph::State::adopt(const Tensor& tensor) {
  if (has(tensor)) return tensor;
  const Array& data = tensor.array();
  return known(add_node(graph::kConstant, {}, {{"value", data}})[0], data, {});
}

NodeIndices Graph::State::producers_of(const Tensors& tensors) const {
  const auto held = lock();
  NodeIndices nodes;
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined() || !has(tensor)) continue;
    const graph::Node* node = graph().producer(tensor.impl().value);
    if (node != nullptr) nodes.push_back(node - graph().nodes().data());
  }
  return nodes;
}

std::size_t Graph::State::node_count() const {
  const auto held = lock();
  return graph().nodes().size();
}

Snapshot Graph::State::snapshot() const {
  const auto held = lock();
  Snapshot copy{graph(), after_, values_};
  // A node that was refused may have left its constants.
  copy.after.resize(copy.ir.nodes().size());
  copy.values.resize(copy.ir.value_count());
  return copy;
}

std::string Graph::State::unique_name(const std::string& path) {
  const auto held = lock();
  int number = names.uses[path]++;
  if (number == 0) return path;
  while (names.uses.contains(fmt::format("{}_{}", path, number))) ++number;
  return names.uses.emplace(fmt::format("{}_{}", path, number), 1).first->first;
}

void Graph::State::give_name(Value value, const std::string& unique) {
  const auto held = lock();
  values_[value].name = unique;
  by_name.insert_or_assign(unique, value);
}

ValueNotes Graph::State::notes(Value value) const {
  const auto held = lock();
  return values_[value];
}

void Graph::State::set_open_rank(Value value, bool is_open) {
  const auto held = lock();
  values_[value].has_open_rank = is_open;
}

std::optional<VariableNotes> Graph::State::notes(const Variable& variable) const {
  const auto held = lock();
  const auto found = variables.find(variable.state().get());
  if (found == variables.end()) return std::nullopt;
  return found->second;
}

}  // namespace tideflow::v1
