// Decides where each value of an optimised graph lives, and for how long.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/kernel.h"
#include "graph/resources.h"

namespace tideflow::compiler {

enum class Placement : std::uint8_t {
  /// A constant, or a parameter that is only an address. It outlives the call.
  outside,
  /// At a fixed offset in the call's arena.
  arena,
  /// In a counted buffer of its own: it outlives the call, or is seen as an `Array`, or its size is
  /// not known yet.
  counted,
  /// At the address that the caller gave for a result. The offset is the number of that result.
  result,
};

/// How a graph gets its parameters and gives its results.
enum class Boundary : std::uint8_t { arrays, addresses };

/// A counted output that takes the buffer of a dying input, if nothing else holds that.
struct Reuse {
  graph::Value output = 0;
  graph::Value input = 0;
};

/// An output that a kernel writes straight into the variable that it is later assigned to.
struct InPlaceUpdate {
  graph::VariableResource* variable = nullptr;
  graph::Value output = 0;
  /// The variable's old value, if this kernel is its last reader and may overwrite it.
  std::optional<graph::Value> old_value;
  /// Whether the read of `old_value` happens here too, under the same lock, so that no update from
  /// another thread is lost. That needs the kernel to be its only reader.
  bool includes_read = false;
};

struct MemoryPlan {
  struct ForValue {
    /// The value whose buffer this one is a view of; usually itself. The rest is set only there.
    graph::Value storage = 0;
    Placement placement = Placement::outside;
    std::size_t offset = 0;
  };
  struct ForNode {
    std::size_t scratch_offset = 0;
    std::vector<InPlaceUpdate> updates;
    std::vector<Reuse> reuses;
    /// Set for an assignment or a read that is part of an update.
    bool is_done_in_place = false;
    /// The counted buffers that nothing needs after this node.
    graph::Values releases;
  };

  std::vector<ForValue> values;
  std::vector<ForNode> nodes;
  std::size_t arena_bytes = 0;
  /// With `Boundary::addresses`: the results that may be given the address of a parameter.
  std::vector<graph::Kernel::Overwrite> overwrites;
};

/// Whether the node runs as a kernel that is bound beforehand, on bare addresses.
bool runs_bound_kernel(const graph::Graph& graph, const graph::Node& node);

/// `kernels` has an entry for each node, which is empty unless it runs a bound kernel.
MemoryPlan plan_memory(const graph::Graph& graph, std::span<const graph::Kernel> kernels,
                       Boundary boundary);

}  // namespace tideflow::compiler
