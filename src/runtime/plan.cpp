#include "runtime/plan.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/primitives.h"
#include "runtime/bind_kernels.h"
#include "runtime/nested_plans.h"
#include "runtime/tensor_impl.h"

namespace tideflow {
namespace {

using compiler::Placement;
using graph::Graph;
using graph::Node;
using graph::Value;

/// Nothing for a constant or a view, which are only places in memory.
std::optional<Step::Kind> kind_of(const Graph& graph, const Node& node) {
  if (node.op == &graph::kReadVariable) return Step::Kind::read_variable;
  if (node.op == &graph::kAssignVariable) return Step::Kind::assign_variable;
  if (node.op == &graph::kHostCall) return Step::Kind::host_call;
  if (compiler::runs_bound_kernel(graph, node)) return Step::Kind::kernel;
  if (node.op->effect == graph::Effect::nested) return Step::Kind::nested;
  if (!graph.is_static(node)) return Step::Kind::unplanned;
  return std::nullopt;
}

void add_operands(Step& step, const compiler::MemoryPlan& memory) {
  for (const Value input : step.node->inputs) step.operands.push_back(memory.values[input].storage);
  for (const Value output : step.node->outputs) {
    step.operands.push_back(output);
    const auto is_updated = [&](const auto& update) { return update.output == output; };
    const auto is_reused = [&](const auto& reuse) { return reuse.output == output; };
    if (memory.values[output].placement == Placement::counted &&
        std::none_of(step.reuses.begin(), step.reuses.end(), is_reused) &&
        std::none_of(step.updates.begin(), step.updates.end(), is_updated)) {
      step.allocations.push_back(output);
    }
  }
}

}  // namespace

Plan::Plan(Graph optimized, const graph::Device& device)
    : device(device), id(next_id()), graph(std::move(optimized)) {
  std::vector<graph::Kernel> kernels = bind_kernels(graph, device);
  compiler::MemoryPlan memory = compiler::plan_memory(graph, kernels, compiler::Boundary::arrays);

  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const Node& node = graph.nodes()[index];
    compiler::MemoryPlan::ForNode& planned = memory.nodes[index];
    const std::optional<Step::Kind> kind = kind_of(graph, node);
    if (!kind || planned.is_done_in_place) continue;

    Step step{.kind = *kind,
              .node = &node,
              .kernel = std::move(kernels[index]),
              .reuses = std::move(planned.reuses),
              .scratch_offset = planned.scratch_offset,
              .updates = std::move(planned.updates),
              .releases = std::move(planned.releases)};
    if (kind == Step::Kind::read_variable || kind == Step::Kind::assign_variable) {
      step.variable = &graph::variable_of(node.attrs);
    }
    if (kind == Step::Kind::kernel) add_operands(step, memory);
    if (kind == Step::Kind::nested) step.run_nested = plan_nested(graph, node, device);
    // One order for all plans, so that two threads cannot each hold what the other waits for.
    std::sort(step.updates.begin(), step.updates.end(),
              [](const auto& a, const auto& b) { return std::less()(a.variable, b.variable); });
    steps.push_back(std::move(step));
  }
  values = std::move(memory.values);
  arena_bytes = memory.arena_bytes;
}

}  // namespace tideflow
