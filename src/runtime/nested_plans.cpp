#include "runtime/nested_plans.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "compiler/passes.h"
#include "compiler/regions.h"
#include "graph/primitives.h"
#include "runtime/executor.h"
#include "runtime/op_table.h"
#include "runtime/plan_cache.h"
#include "runtime/stepping.h"

namespace tideflow {
namespace {

/// Runs the plan of its body at each step.
class SteppedLoop {
 public:
  SteppedLoop(graph::Loop loop, graph::Graph optimized_body, const graph::Device& device)
      : loop_(std::move(loop)), body_(std::move(optimized_body), device) {}

  Arrays run(Arrays inputs) const {
    return executors_.with_one([&](Executor& executor) {
      return step_through(loop_, std::move(inputs),
                          [&](Arrays& arguments) { return executor.run(body_, arguments); });
    });
  }

 private:
  graph::Loop loop_;
  Plan body_;
  ExecutorPool executors_;
};

/// By value: whether it is a size, or computed from nothing but sizes and constants.
std::vector<bool> size_arithmetic(const graph::Graph& graph) {
  std::vector<bool> is_size(graph.value_count());
  for (const graph::Node& node : graph.nodes()) {
    const bool follows =
        node.op->is_pure() &&
        std::ranges::all_of(node.inputs, [&](graph::Value x) { return is_size[x]; });
    for (const graph::Value output : node.outputs) {
      const auto& [shape, dtype] = graph.spec(output);
      is_size[output] = (follows || node.op == &graph::kDimension) && shape.rank() == 0 &&
                        (dtype == int32 || dtype == int64);
    }
  }
  return is_size;
}

/// In two halves, because a shape holds neither a negative number nor a huge one.
void append_number(graph::Specs& key, std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  key.push_back({{static_cast<std::int64_t>(bits >> 32U)}});
  key.push_back({{static_cast<std::int64_t>(bits & 0xFFFFFFFFU)}});
}

/// A loop that learns its sizes when it starts, and then gets a plan for them as a function would.
class LateLoop {
 public:
  LateLoop(const graph::Graph& graph, const graph::Node& node, const graph::Device& device)
      : node_(node), loop_(graph::Loop::of(node.attrs)), device_(device) {
    for (const graph::Value input : node.inputs) specs_.push_back(graph.spec(input));
    const std::vector<bool> is_size = size_arithmetic(graph);
    for (std::size_t i = loop_.carries + loop_.sliced; i < node.operand_count(); ++i) {
      if (is_size[node.inputs[i]]) sizes_.push_back(i);
    }
    const auto is_known = [&](graph::Value value) {
      return loop_.body->spec(value).shape.is_known();
    };
    const auto is_product = [](const graph::Node& inner) {
      return inner.op->kind == graph::OpKind::product;
    };
    // Planning costs as much as hundreds of tiny steps, but the loop passes soon repay it where
    // there are products.
    const graph::Values& parameters = loop_.body->parameters();
    if (std::all_of(parameters.begin(), parameters.end(), is_known)) {
      steps_worth_a_plan_ = compiler::any_within(node, is_product) ? 4 : 256;
    }
  }

  Arrays run(Arrays inputs) const {
    const std::int64_t steps =
        loop_.steps == graph::kDynamic ? graph::size_from(inputs.back()) : loop_.steps;
    if (steps < steps_worth_a_plan_ && steps_worth_a_plan_ > 0)
      return stepped().run(std::move(inputs));

    inputs.resize(node_.operand_count());
    graph::Specs key;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      key.push_back(loop_.varies(i) ? specs_[i] : inputs[i].spec());
    }
    append_number(key, steps);
    for (const std::size_t i : sizes_) append_number(key, graph::size_from(inputs[i]));
    std::shared_ptr<const Plan> plan =
        plans_.find([&](const graph::Specs& other) { return other == key; });
    if (!plan) plan = plans_.add(key, alone(key, inputs, steps), device_);
    return executors_.with_one([&](Executor& executor) { return executor.run(*plan, inputs); });
  }

 private:
  const SteppedLoop& stepped() const {
    std::call_once(stepped_once_, [&] {
      stepped_ = std::make_unique<SteppedLoop>(
          loop_, compiler::optimize(*loop_.body, op_table(), device_), device_);
    });
    return *stepped_;
  }

  /// A graph of nothing but the loop.
  graph::Graph alone(const graph::Specs& specs, const Arrays& inputs, std::int64_t steps) const {
    graph::Graph graph;
    for (std::size_t i = 0; i < inputs.size(); ++i) graph.add_parameter(specs[i]);
    graph::Values operands = graph.parameters();
    for (const std::size_t i : sizes_) operands[i] = graph.add_constant(inputs[i].clone());
    graph::Loop loop = loop_;
    loop.steps = steps;
    graph.set_results(graph.add(*node_.op, operands, loop.attrs(), node_.scope));
    return graph;
  }

  const graph::Node& node_;
  graph::Loop loop_;
  const graph::Device& device_;
  graph::Specs specs_;
  /// The invariants that a plan takes as constants, so that it knows the shapes that they give.
  std::vector<std::size_t> sizes_;
  std::int64_t steps_worth_a_plan_ = 0;
  PlanCache plans_;
  ExecutorPool executors_;
  mutable std::once_flag stepped_once_;
  mutable std::unique_ptr<SteppedLoop> stepped_;
};

class PlannedBranch {
 public:
  PlannedBranch(graph::Branch branch, const graph::Device& device)
      : branch_(std::move(branch)), outputs_(branch_.output_specs()) {
    for (const graph::Branch::Arm& arm : branch_.arms) {
      arms_.push_back(std::make_unique<Arm>(*arm.body, device));
    }
  }

  Arrays run(Arrays inputs) const {
    const std::size_t chosen = branch_.chosen(inputs[0].data());
    inputs.erase(inputs.begin());
    const Arm& arm = *arms_[chosen];
    Arrays results =
        arm.executors.with_one([&](Executor& executor) { return executor.run(arm.plan, inputs); });
    return branch_outputs(branch_.arms[chosen], outputs_, std::move(results));
  }

 private:
  struct Arm {
    Arm(const graph::Graph& body, const graph::Device& device) : plan(body, device) {}

    Plan plan;
    ExecutorPool executors;
  };

  graph::Branch branch_;
  graph::Specs outputs_;
  std::vector<std::unique_ptr<Arm>> arms_;
};

template <class Runner, class... Arguments>
RunNested runner_of(const Arguments&... arguments) {
  return [runner = std::make_shared<const Runner>(arguments...)](Arrays inputs) {
    return runner->run(std::move(inputs));
  };
}

}  // namespace

RunNested plan_nested(const graph::Graph& graph, const graph::Node& node,
                      const graph::Device& device) {
  if (node.is(graph::names::kBranch)) {
    return runner_of<PlannedBranch>(graph::Branch::of(node.attrs), device);
  }
  if (compiler::is_planned_late(graph, node)) return runner_of<LateLoop>(graph, node, device);
  const graph::Loop loop = graph::Loop::of(node.attrs);
  return runner_of<SteppedLoop>(loop, *loop.body, device);
}

}  // namespace tideflow
