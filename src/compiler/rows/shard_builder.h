// Writes the nodes that one shard runs, and those that join what all shards return.
#pragma once

#include "compiler/rows/shares.h"
#include "graph/op_table.h"

namespace tideflow::compiler {

class ShardBuilder {
 public:
  ShardBuilder(Graph& out, const graph::OpTable& ops) : out_(out), ops_(ops) {}

  /// This shard's share of a whole value.
  Value take(Value whole, const Share& share, int shard);

  /// Adds this shard's part of a node of `source`. `inputs` have the shares that `split` names.
  Values add(const Graph& source, const Node& node, const NodeSplit& split, Values inputs,
             int shard);

  /// The whole value, from the piece of each shard.
  Value join(const Values& pieces, const Share& share);

 private:
  graph::Region shard_of(const Graph& body, const GraphSplit& split, int shard) const;
  Value reshape(Value value, Ints shape);
  /// With the axis of the batch as two, [outer, the rest], so that a shard's rows are one block.
  Value unfold(Value value, const Share& share);
  Value fold(Value value, const Share& share);

  Graph& out_;
  const graph::OpTable& ops_;
};

}  // namespace tideflow::compiler
