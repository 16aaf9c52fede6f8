#include "compiler/rows/choice.h"

#include <utility>

#include "compiler/effects.h"
#include "compiler/rows/propagation.h"
#include "compiler/rows/shard_builder.h"
#include "compiler/rows/work.h"
#include "graph/loop.h"

namespace tideflow::compiler {
namespace {

// About ten microseconds, which repays waking a thread.
constexpr double kWorkPerThread = 400'000;
// What calling a kernel costs. Every shard makes every call.
constexpr double kWorkPerCall = 100;
// Every shard reads all the weights at each step, so it needs more rows the larger they are. Once
// they overflow a core's cache, products do better to share out their columns.
constexpr double kWeightBytesPerRow = 256 << 10;
constexpr double kMostWeightBytes = 2 << 20;

class SplitChooser {
 public:
  SplitChooser(const Graph& graph, int threads) : graph_(graph), threads_(threads) {}

  /// A split that works on rows which shards have already.
  std::optional<NodeSplit> follow(const Node& node, const Shares& inputs) const {
    for (const Share& leader : inputs) {
      if (!leader.is_rows()) continue;
      Ports request{inputs, Shares(node.outputs.size())};
      for (Share& share : request.inputs) {
        if (!share.is_rows() || share.cut != leader.cut) share = {};
      }
      if (std::optional<NodeSplit> split = grant(node, request)) return split;
    }
    return std::nullopt;
  }

  std::optional<NodeSplit> grant(const Node& node, const Ports& request) const {
    const auto is_text = [&](Value value) { return graph_.spec(value).dtype == DType::string; };
    if (!is_sealed(graph_, node) || std::any_of(node.inputs.begin(), node.inputs.end(), is_text)) {
      return std::nullopt;
    }
    std::optional<NodeSplit> split = split_node(graph_, node, request);
    return split && is_worthwhile(node, *split, request.inputs) ? split : std::nullopt;
  }

  /// The best split of a loop that no rows have reached yet.
  std::optional<NodeSplit> start(const Node& node) const {
    if (!node.is(graph::names::kLoop) || !is_sealed(graph_, node)) return std::nullopt;
    const Work work = work_of(graph_, node, std::nullopt);
    if (work.total < 2 * kWorkPerThread) return std::nullopt;

    std::optional<NodeSplit> best;
    for (const Ports& seed : seeds(node)) {
      std::optional<NodeSplit> split = grant_to_most(node, seed);
      if (split && (!best || duration(node, *split) < duration(node, *best))) {
        best = std::move(split);
      }
    }
    return best;
  }

 private:
  /// A request for rows on each axis of each carry and of one sliced input, which has the steps.
  std::vector<Ports> seeds(const Node& node) const {
    const graph::Loop loop = graph::Loop::of(node.attrs);
    std::vector<Ports> all;
    for (std::size_t i = 0; i < loop.carries + std::min<std::size_t>(loop.sliced, 1); ++i) {
      const Shape& shape = graph_.spec(node.inputs[i]).shape;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] < 2) continue;
        all.push_back({Shares(node.inputs.size()), Shares(node.outputs.size())});
        all.back().inputs[i] = {Share::Kind::rows, {shape[axis], most_shards(shape[axis])}, axis};
      }
    }
    return all;
  }

  int most_shards(std::int64_t rows) const {
    return static_cast<int>(std::min<std::int64_t>(rows, threads_));
  }

  /// How much of a loop's whole inputs a step reads. Its work bounds that, for a lookup in a table.
  double weight_bytes(const Node& node, const NodeSplit& split, const Work& work) const {
    const double steps = graph::Loop::of(node.attrs).steps;
    const double passes = split.regions.empty() ? steps : steps * split.cut.rows;
    const double whole = elements(node.inputs, split.inputs, Share::Kind::whole);
    return sizeof(float) * std::min(whole, work.total / passes);
  }

  /// Grants a request among as many of its shards as the loop's work deserves.
  std::optional<NodeSplit> grant_to_most(const Node& node, Ports request) const {
    std::optional<NodeSplit> split = split_node(graph_, node, request);
    if (!split) return std::nullopt;
    const Work work = work_of(graph_, node, split);
    const double weights = weight_bytes(node, *split, work);
    if (weights > kMostWeightBytes) return std::nullopt;
    const auto least_rows = static_cast<std::int64_t>(std::max(1.0, weights / kWeightBytesPerRow));
    const double deserved = work.total / std::max(kWorkPerThread, work.calls * kWorkPerCall);
    const auto shards =
        static_cast<int>(std::min<double>(most_shards(split->cut.rows / least_rows), deserved));
    if (shards < 2) return std::nullopt;
    for (Share& share : request.inputs) {
      if (share.is_rows()) share.cut.shards = shards;
    }
    split = split_node(graph_, node, request);
    return is_worthwhile(node, *split, Shares(node.inputs.size())) ? split : std::nullopt;
  }

  /// The number of elements in those of `values` that have this kind of share.
  double elements(const Values& values, const Shares& shares, Share::Kind kind) const {
    double count = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (shares[i].kind == kind) count += size_of(graph_, values[i]);
    }
    return count;
  }

  /// The work of one shard, with its part in adding up the addends.
  double duration(const Node& node, const NodeSplit& split) const {
    const Work work = work_of(graph_, node, split);
    return work.repeated + (work.total - work.repeated) / split.cut.shards +
           kWorkPerElement * elements(node.outputs, split.outputs, Share::Kind::addend);
  }

  bool is_worthwhile(const Node& node, const NodeSplit& split, const Shares& present) const {
    const Work work = work_of(graph_, node, split);
    // Left alone, large kernels find threads of their own. Those wait for each other after every
    // kernel, so it takes twice as many to do better.
    const double own_threads = std::min<double>(work.largest / kWorkPerThread, threads_);
    if (own_threads > 2 * split.cut.shards) return false;
    if (node.op->kind == graph::OpKind::view) return true;
    // Taking rows copies them, which must not dwarf an access to a small part of a large array.
    double copied = 0;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      if (split.inputs[i].is_rows() && present[i].is_whole() && !is_fill(graph_, input)) {
        copied += size_of(graph_, input);
      }
    }
    if (copied > work.total) return false;
    if (node.op->effect == graph::Effect::nested) return duration(node, split) <= 0.8 * work.total;
    // Either the addends or the rows are brought together.
    return elements(node.outputs, split.outputs, Share::Kind::addend) * (split.cut.shards - 1) <=
           elements(node.inputs, split.inputs, Share::Kind::rows);
  }

  const Graph& graph_;
  int threads_;
};

}  // namespace

GraphSplit choose_splits(const Graph& graph, int threads) {
  const SplitChooser chooser(graph, threads);
  GraphSplit split(graph);
  for (std::size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    std::optional<NodeSplit> found = chooser.follow(node, split.of(node.inputs));
    if (!found) found = chooser.start(node);
    if (found) split.adopt(graph, index, std::move(*found));
  }

  Demands demands{std::vector<bool>(graph.value_count())};
  for (const Value result : graph.results()) demands.add(result, {});
  demands.pull(graph, split, [&](const Node& node, Ports request) -> std::optional<NodeSplit> {
    // Users of the other outputs have been promised the shares that those have now.
    if (split.nodes[&node - graph.nodes().data()]) return std::nullopt;
    request.inputs = Shares(node.inputs.size());
    return chooser.grant(node, request);
  });
  return split;
}

}  // namespace tideflow::compiler
