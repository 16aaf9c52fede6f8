#include "runtime/sealed_graph.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "compiler/memory_plan.h"
#include "core/memory.h"
#include "runtime/bind_kernels.h"
#include "runtime/profiler.h"
#include "tideflow/core/error.h"

namespace tideflow {

SealedGraph::SealedGraph(graph::Region region, const graph::Device& device)
    : graph_(std::move(region)),
      boundary_slots_(graph_->parameters().size() + graph_->results().size()) {
  const graph::Graph& graph = *graph_;
  std::vector<graph::Kernel> kernels = bind_kernels(graph, device);
  compiler::MemoryPlan memory =
      compiler::plan_memory(graph, kernels, compiler::Boundary::addresses);

  const std::size_t first_result = graph.parameters().size();
  std::vector<Slot> slots(graph.value_count());
  for (Slot i = 0; i < first_result; ++i) slots[graph.parameters()[i]] = i;
  for (graph::Value value = 0; value < graph.value_count(); ++value) {
    const auto& [storage, placement, offset] = memory.values[value];
    const Array* constant = graph.constant(value);
    if (storage != value) {
      slots[value] = slots[storage];
    } else if (placement == compiler::Placement::result) {
      slots[value] = static_cast<Slot>(first_result + offset);
    } else if (graph.producer(value) != nullptr) {
      slots[value] = static_cast<Slot>(boundary_slots_ + fixed_.size());
      fixed_.push_back({constant != nullptr ? constant->data() : nullptr, offset});
    }
  }

  std::size_t most_operands = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (!kernels[i].run) continue;
    const graph::Node& node = graph.nodes()[i];
    Call call{
        std::move(kernels[i].run), &node, {}, node.inputs.size(), memory.nodes[i].scratch_offset};
    for (const graph::Value input : node.inputs) call.operands.push_back(slots[input]);
    for (const graph::Value output : node.outputs) call.operands.push_back(slots[output]);
    most_operands = std::max(most_operands, call.operands.size());
    calls_.push_back(std::move(call));
  }
  for (std::size_t i = 0; i < graph.results().size(); ++i) {
    const graph::Value result = graph.results()[i];
    const Copy copy{slots[result], static_cast<Slot>(first_result + i), graph.spec(result).bytes()};
    if (copy.from != copy.to && copy.bytes > 0) copies_.push_back(copy);
  }

  arena_offset_ = align_up((boundary_slots_ + fixed_.size() + most_operands) * sizeof(void*));
  scratch_bytes_ = arena_offset_ + align_up(memory.arena_bytes);
  overwrites_ = std::move(memory.overwrites);
}

void** SealedGraph::open(std::byte* scratch) const {
  auto* addresses = reinterpret_cast<void**>(scratch);
  void** next = addresses + boundary_slots_;
  for (const auto& [constant, offset] : fixed_) {
    *next++ = constant != nullptr ? const_cast<void*>(constant) : scratch + arena_offset_ + offset;
  }
  return addresses;
}

void SealedGraph::run(std::byte* scratch) const {
  auto* addresses = reinterpret_cast<void**>(scratch);
  void** operands = addresses + boundary_slots_ + fixed_.size();
  Profiler* profiler = Profiler::present();
  for (const Call& call : calls_) {
    const Profiler::Timing timing(profiler, *graph_, *call.node);
    void** next = operands;
    for (const Slot slot : call.operands) *next++ = addresses[slot];
    try {
      call.run(
          {operands, operands + call.input_count, scratch + arena_offset_ + call.scratch_offset});
    } catch (Error& error) {
      attribute_to_node(error, *call.node);
      throw;
    }
  }
  for (const auto& [from, to, bytes] : copies_) {
    if (addresses[from] != addresses[to]) std::memcpy(addresses[to], addresses[from], bytes);
  }
}

graph::Kernel bind_sealed(const graph::Graph& graph, const graph::Device& device) {
  const auto sealed =
      std::make_shared<const SealedGraph>(std::make_shared<const graph::Graph>(graph), device);
  const auto run = [sealed, inputs = graph.parameters().size(),
                    outputs = graph.results().size()](const graph::KernelArgs& args) {
    void** addresses = sealed->open(args.scratch);
    for (std::size_t i = 0; i < inputs; ++i) addresses[i] = const_cast<void*>(args.inputs[i]);
    std::copy_n(args.outputs, outputs, addresses + inputs);
    sealed->run(args.scratch);
  };
  return {run, sealed->scratch_bytes(), sealed->overwrites()};
}

}  // namespace tideflow
