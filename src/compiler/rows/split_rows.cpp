// Before: h = loop(h0: [8, n], x: [t, 8, m], w)
//         return sum_to(h * h)
// After:  a, b = parallel(h0, x, w, h0, x, w)
//           shard0: h = loop(h0[0:4], x[:, 0:4], w); return sum_to(h * h)
//           shard1: h = loop(h0[4:8], x[:, 4:8], w); return sum_to(h * h)
//         return a + b
//
// A loop, its loss and its gradient thus tend to become one node, and what passes between them
// never leaves the cache of the core that made it.
#include "compiler/rows/split_rows.h"

#include <utility>

#include "compiler/regions.h"
#include "compiler/rows/choice.h"
#include "compiler/rows/shard_builder.h"
#include "compiler/rows/stages.h"
#include "graph/parallel.h"

namespace tideflow::compiler {
namespace {

/// Copies a graph with a node for each shard in place of each one that is split.
class Dealer {
 public:
  Dealer(const Graph& source, const GraphSplit& split, const graph::OpTable& ops)
      : source_(source),
        split_(split),
        builder_(out_, ops),
        wholes_(source.value_count()),
        pieces_(source.value_count()) {}

  Graph deal() {
    for (const Value value : source_.parameters()) {
      wholes_[value] = out_.add_parameter(source_.spec(value));
    }
    for (std::size_t index = 0; index < source_.nodes().size(); ++index) {
      const Node& node = source_.nodes()[index];
      if (split_.nodes[index]) {
        copy_for_shards(node, *split_.nodes[index]);
      } else {
        copy_whole(node);
      }
    }
    out_.set_results(wholes(source_.results()));
    return gather_shards(out_, owners_);
  }

 private:
  /// Says who runs the nodes that were added since the last call.
  void give_to(int owner) { owners_.resize(out_.nodes().size(), owner); }

  Value whole(Value value) {
    if (!wholes_[value]) wholes_[value] = builder_.join(pieces_[value], split_.values[value]);
    give_to(kNoShard);
    return *wholes_[value];
  }

  Values wholes(Values values) {
    for (Value& value : values) value = whole(value);
    return values;
  }

  Value piece(Value value, const Share& share, int shard) {
    const bool has_piece = shard < std::ssize(pieces_[value]);
    const Share& present = split_.values[value];
    if (has_piece && present == share) return pieces_[value][shard];
    const Value all = has_piece && present.is_whole() ? pieces_[value][shard] : whole(value);
    const Value taken = builder_.take(all, share, shard);
    give_to(shard);
    return taken;
  }

  void copy_whole(const Node& node) {
    const Values outputs = out_.add(*node.op, wholes(node.inputs), node.attrs, node.scope);
    give_to(kNoShard);
    for (std::size_t i = 0; i < outputs.size(); ++i) wholes_[node.outputs[i]] = outputs[i];
  }

  void copy_for_shards(const Node& node, const NodeSplit& split) {
    for (int shard = 0; shard < split.cut.shards; ++shard) {
      Values inputs;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        inputs.push_back(piece(node.inputs[i], split.inputs[i], shard));
      }
      const Values outputs = builder_.add(source_, node, split, std::move(inputs), shard);
      give_to(shard);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        pieces_[node.outputs[i]].push_back(outputs[i]);
    }
  }

  const Graph& source_;
  const GraphSplit& split_;
  Graph out_;
  ShardBuilder builder_;
  std::vector<int> owners_;
  std::vector<std::optional<Value>> wholes_;
  std::vector<Values> pieces_;
};

}  // namespace

Graph split_rows(const Graph& graph, const graph::OpTable& ops, int threads) {
  if (threads == 1) return graph;
  const GraphSplit split = choose_splits(graph, threads);
  const Graph dealt = are_whole(split.values) ? graph : Dealer(graph, split, ops).deal();
  // A loop or a branch that stayed whole may hold loops that need not.
  const Pass inside = [&](const Graph& region) { return split_rows(region, ops, threads); };
  return rewrite(dealt, [&](Graph& out, const Node& node) -> std::optional<Values> {
    if (node.op->effect != graph::Effect::nested || node.op == &graph::kParallel ||
        is_planned_late(out, node)) {
      return std::nullopt;
    }
    return out.add(*node.op, node.inputs, map_regions(node.attrs, inside), node.scope);
  });
}

}  // namespace tideflow::compiler
