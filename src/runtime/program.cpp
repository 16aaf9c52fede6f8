#include "runtime/program.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "compiler/passes.h"
#include "cpu/device.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/recorder.h"
#include "runtime/variable_state.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr std::size_t kMostPlans = 32;

bool is_for(const Plan& plan, const Tensors& arguments) {
  return std::equal(arguments.begin(), arguments.end(), plan.graph.parameters().begin(),
                    [&](const Tensor& argument, graph::Value parameter) {
                      return argument.spec() == plan.graph.spec(parameter);
                    });
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A fused kernel goes by its first few ops.
std::string label_of(const graph::Node& node) {
  if (node.op == &graph::kHostCall) return graph::host_function_of(node.attrs).name();
  if (node.op != &graph::kFused) return std::string(node.op->name);
  constexpr std::size_t kMostNamed = 4;
  const std::vector<graph::Node>& members = node.attrs.region("body")->nodes();
  std::string label;
  for (std::size_t i = 0; i < std::min(members.size(), kMostNamed); ++i) {
    label += fmt::format("{}{}", i > 0 ? "+" : "", members[i].op->name);
  }
  return members.size() > kMostNamed ? fmt::format("{}+{} more", label, members.size() - kMostNamed)
                                     : label;
}

}  // namespace

Program::Program(Traced traced) : traced_(std::move(traced)) {
  std::unordered_set<const graph::Resource*> seen;
  for (const graph::Node& node : graph().nodes()) {
    if (node.op != &graph::kReadVariable) continue;
    const Variable variable = variable_from(node.attrs);
    if (is_floating(variable.dtype()) && seen.insert(variable.state().get()).second) {
      variables_.push_back(variable);
    }
  }
}

Tensors Program::sources(const Tensors& arguments) const {
  Tensors sources = joined(arguments, captures());
  for (const Variable& variable : variables_) sources.push_back(variable.state()->source);
  return sources;
}

Tensors Program::operator()(const Tensors& arguments) const {
  const ThreadState& state = thread_state();
  if (!executing_eagerly() || state.check_numerics) {
    return replay(graph(), joined(arguments, captures()));
  }
  if (!state.destination.recorders.empty()) {
    std::for_each(variables_.begin(), variables_.end(), announce_read);
    if (Recorder* recorder = find_watcher(sources(arguments)))
      return recorder->call(*this, arguments);
  }
  return run(arguments);
}

Tensors Program::run(const Tensors& arguments, std::span<double> step_seconds) const {
  const std::shared_ptr<const Plan> plan = plan_for(arguments);
  // An executor whose call throws is dropped, and with it whatever the call still held.
  std::unique_ptr<Executor> executor = take_executor();
  Tensors results = executor->run(*plan, arguments, step_seconds);
  const std::lock_guard lock(mutex_);
  idle_executors_.push_back(std::move(executor));
  return results;
}

Profile Program::profile(const Tensors& arguments, int calls) const {
  const std::shared_ptr<const Plan> plan = plan_for(arguments);
  std::vector<double> seconds(plan->steps.size());
  for (int call = 0; call < calls; ++call) run(arguments, seconds);

  Profile profile{.arena_bytes = plan->arena_bytes};
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    const graph::Node& node = *plan->steps[i].node;
    std::string outputs;
    for (const graph::Value output : node.outputs) {
      outputs += (outputs.empty() ? "" : ", ") + to_string(plan->graph.spec(output));
    }
    profile.steps.push_back(
        {label_of(node), std::string(graph::path_of(node.scope)), outputs, seconds[i] / calls});
  }
  return profile;
}

std::shared_ptr<const Plan> Program::plan_for(const Tensors& arguments) const {
  if (std::shared_ptr<const Plan> plan = find_plan(arguments)) return plan;

  graph::Specs specs;
  for (const Tensor& argument : arguments) specs.push_back(argument.spec());
  Arrays constants;
  for (const Tensor& capture : captures()) constants.push_back(capture.array());
  auto plan =
      std::make_shared<const Plan>(compiler::specialize(graph(), specs, constants), cpu::device());

  const std::lock_guard lock(mutex_);
  plans_.insert(plans_.begin(), plan);
  if (plans_.size() > kMostPlans) plans_.pop_back();
  return plan;
}

std::shared_ptr<const Plan> Program::find_plan(const Tensors& arguments) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(plans_.begin(), plans_.end(),
                                  [&](const auto& plan) { return is_for(*plan, arguments); });
  if (found == plans_.end()) return nullptr;
  std::rotate(plans_.begin(), found, found + 1);
  return plans_.front();
}

std::unique_ptr<Executor> Program::take_executor() const {
  const std::lock_guard lock(mutex_);
  if (idle_executors_.empty()) return std::make_unique<Executor>();
  std::unique_ptr<Executor> executor = std::move(idle_executors_.back());
  idle_executors_.pop_back();
  return executor;
}

}  // namespace tideflow
