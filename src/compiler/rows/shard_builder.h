// Writes the nodes that one shard runs, and those that join what all shards return.
#pragma once

#include "compiler/builder.h"
#include "compiler/rows/shares.h"

namespace tideflow::compiler {

/// Whether the value is one constant, broadcast. Each shard makes its own instead of copying it.
bool is_fill(const Graph& graph, Value value);

class ShardBuilder {
 public:
  ShardBuilder(Graph& out, const graph::OpTable& ops) : out_{out, ops} {}

  /// This shard's share of a whole value.
  Value take(Value whole, const Share& share, int shard) const;

  /// Adds this shard's part of a node of `source`. `inputs` have the shares that `split` names.
  Values add(const Graph& source, const Node& node, const NodeSplit& split, Values inputs,
             int shard) const;

  /// The whole value, from the piece of each shard.
  Value join(Values pieces, const Share& share) const;

 private:
  graph::Region shard_of(const Graph& body, const GraphSplit& split, int shard) const;

  Builder out_;
};

}  // namespace tideflow::compiler
