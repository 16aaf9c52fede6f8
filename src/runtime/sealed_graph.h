// A graph without effects, whose sizes are all known, runs as a flat list of kernels on bare
// addresses. So do the loops and branches that are made of such graphs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/graph.h"
#include "graph/kernel.h"

namespace tideflow {

/// It never changes, so any number of threads may run it, each with its own scratch.
class SealedGraph {
 public:
  /// The graph must be optimised, and `compiler::is_sealed`.
  SealedGraph(graph::Region region, const graph::Device& device);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  /// The results that may be given the address of a parameter.
  const std::vector<graph::Kernel::Overwrite>& overwrites() const { return overwrites_; }

  /// Readies `scratch` for any number of runs. Returns where the caller puts the address of each
  /// parameter, and then of each result.
  void** open(std::byte* scratch) const;
  void run(std::byte* scratch) const;

 private:
  /// An index into the table of addresses.
  using Slot = std::uint32_t;

  struct Call {
    decltype(graph::Kernel::run) run;
    const graph::Node* node;
    /// The inputs, then the outputs.
    std::vector<Slot> operands;
    std::size_t input_count;
    std::size_t scratch_offset;
  };
  struct Copy {
    Slot from;
    Slot to;
    std::size_t bytes;
  };
  /// A constant, or else a place in the scratch.
  struct Fixed {
    const void* constant;
    std::size_t offset;
  };

  graph::Region graph_;
  std::size_t boundary_slots_;
  std::vector<Fixed> fixed_;
  std::vector<Call> calls_;
  /// For the results that no kernel writes in their place.
  std::vector<Copy> copies_;
  std::size_t arena_offset_ = 0;
  std::size_t scratch_bytes_ = 0;
  std::vector<graph::Kernel::Overwrite> overwrites_;
};

/// The kernel whose inputs are the graph's parameters, and whose outputs are its results.
graph::Kernel bind_sealed(const graph::Graph& graph, const graph::Device& device);

}  // namespace tideflow
