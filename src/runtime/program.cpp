#include "runtime/program.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "compiler/passes.h"
#include "cpu/device.h"
#include "graph/primitives.h"
#include "runtime/apply.h"
#include "runtime/observed_program.h"
#include "runtime/profiler.h"
#include "runtime/recorder.h"
#include "runtime/replica.h"
#include "runtime/variable_state.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Program::Program(Traced traced) : Program(std::move(traced), kAsItIs) {
  observed_ = ObservedProgram::of(traced_);
}

Program::~Program() = default;

Program::Program(Traced traced, AsItIs /*tag*/) : traced_(std::move(traced)) {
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

Tensors Program::run(const Tensors& arguments) const {
  Replica* replica = thread_state().replica;
  if (replica == nullptr) return execute(arguments);
  Tensors results;
  replica->run_beside_others([&] { results = execute(arguments); });
  return results;
}

Tensors Program::execute(const Tensors& arguments) const {
  if (observed_) return observed_->run(arguments);
  const std::shared_ptr<const Plan> plan = plan_for(arguments);
  return executors_.with_one([&](Executor& executor) { return executor.run(*plan, arguments); });
}

Profile Program::profile(const Tensors& arguments, int calls) const {
  Profile profile{.arena_bytes = plan_for(arguments)->arena_bytes};
  Profiler profiler;  // NOLINT(misc-const-correctness): the runs write to it.
  for (int call = 0; call < calls; ++call) run(arguments);
  profile.steps = profiler.steps();
  for (Profile::Step& step : profile.steps) step.seconds /= calls;
  return profile;
}

std::shared_ptr<const Plan> Program::plan_for(const Tensors& arguments) const {
  const auto match = [&](const graph::Specs& specs) {
    return std::equal(arguments.begin(), arguments.end(), specs.begin(),
                      [](const Tensor& x, const TensorSpec& spec) { return x.spec() == spec; });
  };
  if (std::shared_ptr<const Plan> plan = plans_.find(match)) return plan;

  graph::Specs specs;
  for (const Tensor& argument : arguments) specs.push_back(argument.spec());
  Arrays constants;
  for (const Tensor& capture : captures()) constants.push_back(capture.array());
  return plans_.add(specs, compiler::specialize(graph(), specs, constants), cpu::device());
}

}  // namespace tideflow
