#include "runtime/bind_kernels.h"

#include <algorithm>

#include "compiler/memory_plan.h"
#include "core/memory.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/parallel.h"
#include "graph/primitives.h"
#include "runtime/control_kernels.h"
#include "runtime/parallel_kernel.h"

namespace tideflow {
namespace {

graph::Kernel bind_kernel(const graph::Graph& graph, const graph::Node& node,
                          const graph::Device& device) {
  std::vector<const TensorSpec*> inputs;
  for (const graph::Value input : node.inputs) inputs.push_back(&graph.spec(input));
  graph::Specs outputs;
  for (const graph::Value output : node.outputs) outputs.push_back(graph.spec(output));
  if (graph::is_vacuous(*node.op, outputs)) return {};
  if (node.op == &graph::kDimension) {  // A size may become known after the last folding.
    return {[size = inputs[0]->shape[node.attrs.integer("axis")]](const graph::KernelArgs& args) {
      *args.output<std::int64_t>() = size;
    }};
  }
  try {
    std::for_each(outputs.begin(), outputs.end(), require_allocatable);
    if (node.is(graph::names::kLoop)) return bind_loop(graph::Loop::of(node.attrs), device);
    if (node.is(graph::names::kBranch)) return bind_branch(graph::Branch::of(node.attrs), device);
    if (node.op == &graph::kParallel) return bind_parallel(node, device);
    return device.bind({{inputs, node.attrs}, node.op->name, outputs});
  } catch (Error& error) {
    attribute_to_node(error, node);
    throw;
  }
}

}  // namespace

std::vector<graph::Kernel> bind_kernels(const graph::Graph& graph, const graph::Device& device) {
  std::vector<graph::Kernel> kernels;
  for (const graph::Node& node : graph.nodes()) {
    const bool is_bound = compiler::runs_bound_kernel(graph, node);
    kernels.push_back(is_bound ? bind_kernel(graph, node, device) : graph::Kernel());
  }
  return kernels;
}

void attribute_to_node(Error& error, const graph::Node& node) {
  const graph::Effect effect = node.op->effect;
  if (effect == graph::Effect::calls_host || effect == graph::Effect::nested) return;
  // A check's message says all, and no user knows its op.
  const bool is_check = node.is("check_range") || node.is("check_true");
  error.attribute_to(is_check ? "compiled function" : node.op->name, graph::path_of(node.scope));
}

}  // namespace tideflow
