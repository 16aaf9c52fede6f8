#include "tideflow/runtime/variable.h"

#include <algorithm>

#include "cpu/device.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/numerics.h"
#include "runtime/open_graph.h"
#include "runtime/recorder.h"
#include "runtime/replica.h"
#include "runtime/tensor_impl.h"
#include "runtime/trace.h"
#include "runtime/tree_revision.h"
#include "runtime/variable_state.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

graph::Attrs attrs_of(const Variable& variable) {
  return {{"variable", std::shared_ptr<graph::Resource>(variable.state())}};
}

Tensor run_eagerly(const std::function<Tensor()>& initializer) {
  const EagerScope eager;
  const OutsideReplica once;
  return initializer();
}

/// The replicas' changes to a summed variable add up, so they must tell `assign(0)` from
/// `assign(variable + 1)`.
bool is_replacement_on_replica(const Variable::State& variable, const Tensor& value) {
  if (variable.aggregation != Aggregation::sum || thread_state().replication.count == 1)
    return false;
  // A full list may have left the variable out.
  const auto& sources = value.impl().origin.variables;
  return !sources.back() && std::ranges::count(sources, variable.shared_name) == 0;
}

void announce_replacement(const std::shared_ptr<Variable::State>& variable) {
  const auto body = [variable](const Arrays& /*none*/) {
    if (Replica* replica = thread_state().replica) replica->start_from_zero(*variable);
    return Arrays();
  };
  call_host({"replace_summed_variable", {}, graph::VariableAccess::reads, body}, {});
}

void check_aggregation(const TensorSpec& spec, const VariableOptions& options) {
  if (options.aggregation == Aggregation::first_replica || is_floating(spec.dtype)) return;
  if (options.aggregation != Aggregation::mean && is_integer(spec.dtype)) return;
  fail<DTypeError>("Variable", "\"{}\" is {}, so its changes have no {}.", options.name, spec,
                   options.aggregation == Aggregation::mean ? "mean" : "sum");
}

}  // namespace

Variable::State::State(const std::string& name, Array value, bool is_trainable)
    : VariableResource(name, std::move(value)),
      source(make_symbol(spec(), next_id(), 0)),
      shared_name(std::make_shared<const std::string>(name)),
      trainable(is_trainable),
      was_made_trainable(is_trainable) {}

Array Variable::State::value_on_replica(std::size_t replica) {
  Array shared = load();
  const bool has_own = replica < by_replica.size() && by_replica[0].data() == shared.data();
  return has_own ? by_replica[replica] : shared;
}

Variable::Variable(const Tensor& initial_value, const VariableOptions& options) {
  const GraphEntry entry(graph_to_join({&initial_value, 1}));
  const OutsideReplica once;
  check_aggregation(initial_value.spec(), options);
  Trace* trace = thread_state().destination.trace;
  const Tensor value = trace != nullptr ? trace->evaluate_now(initial_value) : initial_value;
  state_ = std::make_shared<State>(scoped_name(options.name), value.array(), options.trainable);
  state_->aggregation = options.aggregation;
  ++thread_state().variables_created;
  if (Mirror* mirror = thread_state().mirror) mirror->adopt(*this);
}

Variable::Variable(const std::function<Tensor()>& initializer, const VariableOptions& options)
    : Variable(run_eagerly(initializer), options) {}

const std::shared_ptr<Variable::State>& Variable::state() const {
  if (state_) return state_;
  throw ValueError("A variable is undefined. If it is a layer's weight, build the layer first.");
}

const std::string& Variable::name() const { return state()->name(); }

const TensorSpec& Variable::spec() const { return state()->spec(); }

bool Variable::trainable() const { return state()->trainable; }

Aggregation Variable::aggregation() const { return state()->aggregation; }

void Variable::set_trainable(bool trainable) const {
  state()->trainable = trainable;
  note_tree_change();
}

Tensor Variable::value() const {
  const GraphEntry entry(graph_to_join(*this));
  Origin origin{&graph::kReadVariable, nullptr, {state()->shared_name}};
  Tensor value;
  if (Trace* trace = thread_state().destination.trace) {
    const graph::Value read = trace->add_node(graph::kReadVariable, {}, attrs_of(*this)).front();
    value = trace->symbol(read, std::move(origin));
  } else {
    value = make_tensor(state_->load(), std::move(origin));
    if (thread_state().check_numerics && is_floating(dtype())) require_sound(value, {});
  }
  announce_read(*this);
  if (is_watched(state_->source)) announce(record_of_read(*this, value));
  return value;
}

void Variable::assign(const Tensor& value) const {
  composed("assign", [&] {
    const GraphEntry entry(graph_to_join(*this));
    const Tensor adapted = value.adapted_to(dtype());
    if (is_replacement_on_replica(*state_, value)) announce_replacement(state_);
    if (Trace* trace = thread_state().destination.trace) {
      trace->add_node(graph::kAssignVariable, {adapted}, attrs_of(*this));
    } else {
      state_->store(adapted.array());
    }
  });
}

void update_variable(const Variable& variable, const graph::OpDef& op, const Tensors& operands,
                     OpAttrs attrs) {
  const GraphEntry entry(graph_to_join(variable));
  if (!executing_eagerly() || thread_state().check_numerics) {
    Tensors inputs = {variable.value()};
    inputs.insert(inputs.end(), operands.begin(), operands.end());
    return variable.assign(apply(op, std::move(inputs), std::move(attrs)));
  }
  composed(op.name, [&] {
    Variable::State& state = *variable.state();
    std::vector<const Array*> inputs = {&state.locked_value()};
    for (const Tensor& operand : operands) inputs.push_back(&operand.array());
    for (const Tensor& size : attrs.sizes) inputs.push_back(&size.array());

    Array replaced;  // Freed after the lock, as in `store`.
    const std::lock_guard lock(state.mutex());
    Array& value = state.locked_value();
    Array result = std::move(graph::evaluate(cpu::device(), op, inputs, attrs.attrs, &value)[0]);
    state.require_assignable(result.spec());
    replaced = std::exchange(value, std::move(result));
  });
}

Variable variable_from(const graph::Attrs& attrs) {
  return Variable(std::dynamic_pointer_cast<Variable::State>(attrs.resource("variable")));
}

Record record_of_read(const Variable& variable, const Tensor& value) {
  return {.op = &graph::kReadVariable,
          .inputs = {variable.state()->source},
          .scope = thread_state().scope,
          .outputs = {value},
          .gradient = [](const Backward& b) -> Gradients { return {b.upstream()}; }};
}

bool contains(const Variables& variables, const Variable& wanted) {
  return std::ranges::any_of(variables, [&](const Variable& other) { return other.is(wanted); });
}

}  // namespace tideflow
