#include "runtime/executor.h"

#include <mutex>
#include <span>
#include <utility>

#include "core/memory.h"
#include "runtime/bind_kernels.h"
#include "runtime/profiler.h"

namespace tideflow {
namespace {

using compiler::InPlaceUpdate;
using compiler::Placement;
using graph::Value;

class LockedVariables {
 public:
  explicit LockedVariables(std::span<const InPlaceUpdate> updates) : updates_(updates) {
    for (const InPlaceUpdate& update : updates_) update.variable->mutex().lock();
  }
  ~LockedVariables() {
    for (const InPlaceUpdate& update : updates_) update.variable->mutex().unlock();
  }
  LockedVariables(const LockedVariables&) = delete;
  LockedVariables& operator=(const LockedVariables&) = delete;

 private:
  std::span<const InPlaceUpdate> updates_;
};

}  // namespace

template <class Result>
std::vector<Result> Executor::take_results() {
  const graph::Graph& graph = plan_->graph;
  std::vector<Result> results;
  results.reserve(graph.results().size());
  for (const Value result : graph.results()) results.emplace_back(array_of(result));
  for (const Value result : graph.results()) release(plan_->values[result].storage);
  for (const Value parameter : graph.parameters()) release(parameter);
  return results;
}

Tensors Executor::run(const Plan& plan, const Tensors& arguments) {
  prepare(plan);
  const graph::Values& parameters = plan.graph.parameters();
  for (std::size_t i = 0; i < arguments.size(); ++i) hold(parameters[i], arguments[i].array());
  run_steps();
  return take_results<Tensor>();
}

Arrays Executor::run(const Plan& plan, Arrays& arguments) {
  prepare(plan);
  const graph::Values& parameters = plan.graph.parameters();
  for (std::size_t i = 0; i < arguments.size(); ++i) hold(parameters[i], arguments[i]);
  arguments.clear();
  run_steps();
  return take_results<Array>();
}

void Executor::prepare(const Plan& plan) {
  plan_ = &plan;
  if (prepared_plan_ == plan.id) return;

  if (!arena_ || arena_bytes_ < plan.arena_bytes) {
    arena_.reset();  // First, so that the old and the new never add up.
    arena_ = allocate(plan.arena_bytes);
    arena_bytes_ = plan.arena_bytes;
  }
  arrays_.assign(plan.values.size(), Array());
  addresses_.assign(plan.values.size(), nullptr);
  for (Value value = 0; value < plan.values.size(); ++value) {
    if (const Array* constant = plan.graph.constant(value)) {
      addresses_[value] = const_cast<void*>(constant->data());
    } else if (plan.values[value].placement == Placement::arena) {
      addresses_[value] = static_cast<std::byte*>(arena_.get()) + plan.values[value].offset;
    }
  }
  prepared_plan_ = plan.id;
}

void Executor::run_steps() {
  Profiler* profiler = Profiler::present();
  device_guard_.emplace(plan_->device);
  for (const Step& step : plan_->steps) {
    const Profiler::Timing timing(profiler, plan_->graph, *step.node);
    try {
      run_step(step);
    } catch (Error& error) {
      attribute_to_node(error, *step.node);
      throw;
    }
    for (const Value value : step.releases) release(value);
  }
  device_guard_.reset();
}

void Executor::run_step(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kernel:
      allocate_outputs(step);
      return step.updates.empty() ? run_kernel(step) : run_updates(step);
    case Step::Kind::read_variable: {
      const std::lock_guard lock(step.variable->mutex());
      return hold(step.node->outputs[0], step.variable->locked_value());
    }
    case Step::Kind::assign_variable: return step.variable->store(array_of(step.node->inputs[0]));
    case Step::Kind::unplanned:
    case Step::Kind::host_call:
    case Step::Kind::nested: return run_on_arrays(step);
  }
}

void Executor::allocate_outputs(const Step& step) {
  for (const Value output : step.allocations) hold(output, Array(plan_->graph.spec(output)));
  for (const auto& [output, input] : step.reuses) {
    const TensorSpec& spec = plan_->graph.spec(output);
    hold(output,
         arrays_[input].is_sole_owner() ? arrays_[input].reshaped(spec.shape) : Array(spec));
  }
}

void Executor::run_kernel(const Step& step) {
  if (!step.kernel.run) return;
  operands_.resize(step.operands.size());
  for (std::size_t i = 0; i < operands_.size(); ++i) operands_[i] = addresses_[step.operands[i]];
  step.kernel.run({operands_.data(), operands_.data() + step.node->inputs.size(),
                   static_cast<std::byte*>(arena_.get()) + step.scratch_offset});
}

void Executor::run_updates(const Step& step) {
  Arrays replaced;  // Freed after the locks: a borrowed buffer may wait for its host's.
  const LockedVariables locked(step.updates);
  for (const InPlaceUpdate& update : step.updates) {
    const Array& present = update.variable->locked_value();
    if (update.includes_read) addresses_[*update.old_value] = const_cast<void*>(present.data());
    // The lock keeps the old value alive from here, so this call's own share need not count.
    if (update.old_value && addresses_[*update.old_value] == present.data()) {
      release(*update.old_value);
    }
    if (present.is_sole_owner()) {
      hold(update.output, present);
    } else {
      hold(update.output, Array(present.spec()));
    }
  }
  run_kernel(step);
  for (const InPlaceUpdate& update : step.updates) {
    Array& present = update.variable->locked_value();
    if (present.data() == addresses_[update.output]) continue;
    replaced.push_back(std::exchange(present, arrays_[update.output]));
  }
}

void Executor::run_on_arrays(const Step& step) {
  const graph::Node& node = *step.node;
  Arrays inputs;
  inputs.reserve(node.inputs.size());
  for (const Value input : node.inputs) inputs.push_back(array_of(input));
  // Now, so that an input that dies here has one owner, and can be updated in place.
  for (const Value value : step.releases) release(value);

  Arrays outputs;
  if (step.kind == Step::Kind::unplanned) {
    std::vector<const Array*> operands;
    for (const Array& input : inputs) operands.push_back(&input);
    Array* first = node.operand_count() > 0 ? inputs.data() : nullptr;
    outputs = graph::evaluate(plan_->device, *node.op, operands, node.attrs, first);
  } else {
    device_guard_.reset();  // The host's code expects its own floating-point mode.
    outputs = step.kind == Step::Kind::nested ? step.run_nested(std::move(inputs))
                                              : graph::host_function_of(node.attrs)(inputs);
    device_guard_.emplace(plan_->device);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) hold(node.outputs[i], outputs[i]);
}

void Executor::hold(Value value, const Array& array) {
  arrays_[value] = array;
  addresses_[value] = arrays_[value].mutable_data();
}

void Executor::release(Value value) {
  // Copying, unlike moving, leaves the slot the memory of its shape for the next call.
  static const Array nothing;
  arrays_[value] = nothing;
}

Array Executor::array_of(Value value) const {
  const Value storage = plan_->values[value].storage;
  const Array* constant = plan_->graph.constant(storage);
  const Array& array = constant != nullptr ? *constant : arrays_[storage];
  const Shape& shape = plan_->graph.spec(value).shape;
  return shape.is_known() && shape != array.shape() ? array.reshaped(shape) : array;
}

std::unique_ptr<Executor> ExecutorPool::take() const {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Executor>();
  std::unique_ptr<Executor> executor = std::move(idle_.back());
  idle_.pop_back();
  return executor;
}

}  // namespace tideflow
