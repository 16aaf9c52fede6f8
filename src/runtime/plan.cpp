#include "runtime/plan.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/passes.h"
#include "core/memory.h"
#include "graph/primitives.h"
#include "runtime/op_table.h"
#include "runtime/tensor_impl.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

using compiler::Placement;
using graph::Graph;
using graph::Node;
using graph::Value;

graph::Kernel bind_kernel(const Graph& graph, const Node& node, const graph::Device& device) {
  std::vector<const TensorSpec*> inputs;
  for (const Value input : node.inputs) inputs.push_back(&graph.spec(input));
  graph::Specs outputs;
  for (const Value output : node.outputs) outputs.push_back(graph.spec(output));
  if (graph::is_vacuous(*node.op, outputs)) return {};
  try {
    std::for_each(outputs.begin(), outputs.end(), require_allocatable);
    return device.bind({{inputs, node.attrs}, node.op->name, outputs});
  } catch (Error& error) {
    error.attribute_to(node.op->name, graph::path_of(node.scope));
    throw;
  }
}

/// Nothing for a constant or a view, which are only places in memory.
std::optional<Step::Kind> kind_of(const Graph& graph, const Node& node) {
  if (node.op == &graph::kReadVariable) return Step::Kind::read_variable;
  if (node.op == &graph::kAssignVariable) return Step::Kind::assign_variable;
  if (node.op == &graph::kHostCall) return Step::Kind::host_call;
  if (!graph.is_static(node)) return Step::Kind::unplanned;
  if (compiler::runs_bound_kernel(graph, node)) return Step::Kind::kernel;
  return std::nullopt;
}

void add_operands(Step& step, const compiler::MemoryPlan& memory) {
  for (const Value input : step.node->inputs) step.operands.push_back(memory.values[input].storage);
  for (const Value output : step.node->outputs) {
    step.operands.push_back(output);
    const auto is_updated = [&](const auto& update) { return update.output == output; };
    if (memory.values[output].placement == Placement::counted &&
        std::none_of(step.updates.begin(), step.updates.end(), is_updated)) {
      step.allocations.push_back(output);
    }
  }
}

}  // namespace

Plan::Plan(const Graph& specialized, const graph::Device& device)
    : device(device), id(next_id()), graph(compiler::optimize(specialized, op_table(), device)) {
  std::vector<graph::Kernel> kernels;
  for (const Node& node : graph.nodes()) {
    const bool is_bound = compiler::runs_bound_kernel(graph, node);
    kernels.push_back(is_bound ? bind_kernel(graph, node, device) : graph::Kernel());
  }
  compiler::MemoryPlan memory = compiler::plan_memory(graph, kernels);

  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const Node& node = graph.nodes()[index];
    compiler::MemoryPlan::ForNode& planned = memory.nodes[index];
    const std::optional<Step::Kind> kind = kind_of(graph, node);
    if (!kind || planned.is_done_in_place) continue;

    Step step{.kind = *kind,
              .node = &node,
              .kernel = std::move(kernels[index]),
              .scratch_offset = planned.scratch_offset,
              .updates = std::move(planned.updates),
              .releases = std::move(planned.releases)};
    if (kind == Step::Kind::read_variable || kind == Step::Kind::assign_variable) {
      step.variable = &graph::variable_of(node.attrs);
    }
    if (kind == Step::Kind::kernel) add_operands(step, memory);
    // One order for all plans, so that two threads cannot each hold what the other waits for.
    std::sort(step.updates.begin(), step.updates.end(),
              [](const auto& a, const auto& b) { return std::less()(a.variable, b.variable); });
    steps.push_back(std::move(step));
  }
  values = std::move(memory.values);
  arena_bytes = memory.arena_bytes;
}

}  // namespace tideflow
