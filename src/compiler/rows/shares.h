// How the values and nodes of a graph are dealt out to shards, each of which runs on one thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/rewrite.h"

namespace tideflow::compiler {

/// A batch, cut into even runs of rows.
struct Cut {
  std::int64_t rows = 0;
  int shards = 0;

  std::int64_t begin(int shard) const { return rows * shard / shards; }
  std::int64_t size(int shard) const { return begin(shard + 1) - begin(shard); }

  bool operator==(const Cut&) const = default;
};

/// What each shard has of a value.
struct Share {
  enum class Kind : std::uint8_t {
    whole,
    /// Its own rows of the batch.
    rows,
    /// A tensor of the value's shape. Those of all shards add up to the value.
    addend,
  };

  Kind kind = Kind::whole;
  Cut cut{};
  /// The axis that holds the batch. A reshape may have merged it with others, so it is laid out as
  /// [outer, cut.rows, the rest].
  int axis = 0;
  std::int64_t outer = 1;

  static Share addend(const Cut& cut) { return {Kind::addend, cut}; }

  bool is_whole() const { return kind == Kind::whole; }
  bool is_rows() const { return kind == Kind::rows; }
  bool is_addend() const { return kind == Kind::addend; }
  /// The same rows, in a value that has them on another axis.
  Share on_axis(int other) const { return is_rows() ? Share{kind, cut, other, outer} : *this; }

  bool operator==(const Share&) const = default;
};

using Shares = std::vector<Share>;

/// The shares of a node's inputs and outputs. In a request, a whole one means "any".
struct Ports {
  Shares inputs;
  Shares outputs;
};

struct GraphSplit;

/// How each shard runs a node.
struct NodeSplit : Ports {
  Cut cut;
  /// Of the body of a loop or the arms of a branch. None for a loop whose steps are dealt out.
  std::vector<GraphSplit> regions;
};

struct GraphSplit {
  explicit GraphSplit(const Graph& graph)
      : values(graph.value_count()), nodes(graph.nodes().size()), results(graph.results().size()) {}

  Shares values;
  /// Nothing for a node that works on whole values.
  std::vector<std::optional<NodeSplit>> nodes;
  /// A value that is whole may be returned, or used, as any share.
  Shares results;

  Shares of(const Values& some) const {
    Shares shares;
    for (const Value value : some) shares.push_back(values[value]);
    return shares;
  }

  void adopt(const Graph& graph, std::size_t index, NodeSplit split) {
    const Values& outputs = graph.nodes()[index].outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) values[outputs[i]] = split.outputs[i];
    nodes[index] = std::move(split);
  }
};

inline bool are_whole(const Shares& shares) {
  return std::all_of(shares.begin(), shares.end(), [](const Share& s) { return s.is_whole(); });
}

/// Whether `given` has every share that `requested` names.
inline bool grants(const Shares& given, const Shares& requested) {
  return std::equal(given.begin(), given.end(), requested.begin(),
                    [](const Share& a, const Share& b) { return b.is_whole() || a == b; });
}

}  // namespace tideflow::compiler
