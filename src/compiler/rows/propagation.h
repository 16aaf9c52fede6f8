// Follows the rows of a batch through a graph and its regions.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/rows/shares.h"

namespace tideflow::compiler {

/// How shards can run a sealed node with all the shares that `request` names. Nothing if one
/// shard would need the rows of another.
std::optional<NodeSplit> split_node(const Graph& graph, const Node& node, const Ports& request);

using NodeSplitter = std::function<std::optional<NodeSplit>(const Node&, const Ports& request)>;

/// What the uses of each value ask of it.
class Demands {
 public:
  /// A value that `yields` takes the rows that any use asks for. The others need all to agree.
  explicit Demands(std::vector<bool> yields)
      : yields_(std::move(yields)), rows_(yields_.size()), is_contested_(yields_.size()) {}

  void add(Value value, const Share& share);

  /// Where only the rows of a whole value are used, computes only those, and so on back to the
  /// parameters.
  void pull(const Graph& graph, GraphSplit& split, const NodeSplitter& splitter);

  /// The share that a value should have, if it has `present` so far.
  Share settle(Value value, const Share& present) const;

 private:
  std::vector<bool> yields_;
  Shares rows_;
  std::vector<bool> is_contested_;
};

}  // namespace tideflow::compiler
