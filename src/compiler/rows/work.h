// A rough estimate of how long nodes take. The unit is one multiply-add of a matrix product.
#pragma once

#include "compiler/rows/shares.h"

namespace tideflow::compiler {

/// For an op that is not a product.
inline constexpr double kWorkPerElement = 4;

struct Work {
  double total = 0;
  /// The part of the total that every shard would repeat.
  double repeated = 0;
  /// The most that one kernel does, and so could share among its own threads.
  double largest = 0;
  /// How many kernels run, in each shard.
  double calls = 0;
};

/// The number of elements.
inline double size_of(const Graph& graph, Value value) {
  return static_cast<double>(graph.spec(value).shape.size());
}

/// The work of a static node, which shards run as `split` says.
Work work_of(const Graph& graph, const Node& node, const std::optional<NodeSplit>& split);

}  // namespace tideflow::compiler
