#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "compiler/memory_plan.h"
#include "graph/graph.h"
#include "graph/kernel.h"

namespace tideflow {

/// Runs a loop or a branch on its inputs.
using RunNested = std::function<Arrays(Arrays inputs)>;

/// One thing that the executor does. Its values are storages: views have been resolved.
struct Step {
  enum class Kind : std::uint8_t {
    /// A kernel that was bound when the plan was made.
    kernel,
    /// An op whose sizes depend on data, so that it is bound each time that it runs.
    unplanned,
    read_variable,
    assign_variable,
    host_call,
    /// A loop or a branch that is not sealed.
    nested,
  };

  Kind kind = Kind::kernel;
  const graph::Node* node = nullptr;
  graph::Kernel kernel;
  RunNested run_nested;
  graph::VariableResource* variable = nullptr;
  /// The kernel's inputs, then its outputs.
  graph::Values operands;
  /// The outputs that need a new buffer at each run.
  graph::Values allocations;
  std::vector<compiler::Reuse> reuses;
  std::size_t scratch_offset = 0;
  /// In the order in which their variables are locked.
  std::vector<compiler::InPlaceUpdate> updates;
  graph::Values releases;
};

/// An optimised graph made ready for one set of argument shapes: its kernels bound and its memory
/// laid out. It never changes, so any number of threads may run it.
struct Plan {
  Plan(graph::Graph optimized, const graph::Device& device);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  const graph::Device& device;
  std::uint64_t id;
  graph::Graph graph;
  std::vector<compiler::MemoryPlan::ForValue> values;
  std::vector<Step> steps;
  std::size_t arena_bytes = 0;
};

}  // namespace tideflow
