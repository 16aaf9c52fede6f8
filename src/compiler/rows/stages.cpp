// Nodes run in stages. Even stages belong to the calling thread, and each odd one is one `parallel`
// node. Within a stage, nodes keep their order.
#include "compiler/rows/stages.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "compiler/effects.h"
#include "compiler/passes.h"
#include "compiler/rows/shard_builder.h"
#include "graph/parallel.h"

namespace tideflow::compiler {
namespace {

using NodeIndices = std::vector<std::size_t>;

std::size_t index_in(const Graph& graph, const Node& node) { return &node - graph.nodes().data(); }

/// For each node, the earlier ones that it must follow.
std::vector<NodeIndices> predecessors_of(const Graph& graph) {
  std::vector<NodeIndices> all;
  std::optional<std::size_t> last_effect;
  NodeIndices observers;  // What has read a variable or could have thrown since then.
  for (const Node& node : graph.nodes()) {
    const std::size_t index = all.size();
    NodeIndices& before = all.emplace_back();
    for (const Value input : node.inputs) {
      if (const Node* producer = graph.producer(input))
        before.push_back(index_in(graph, *producer));
    }
    const bool reads = node.op->effect == graph::Effect::reads_variable;
    const bool is_effect = !reads && !is_sealed(graph, node);
    if (!is_effect && !reads && !can_throw(graph, node)) continue;
    if (last_effect) before.push_back(*last_effect);
    if (is_effect) {
      before.insert(before.end(), observers.begin(), observers.end());
      observers.clear();
      last_effect = index;
    } else {
      observers.push_back(index);
    }
  }
  return all;
}

std::vector<int> stages_of(const Graph& graph, const std::vector<int>& owners) {
  const std::vector<NodeIndices> predecessors = predecessors_of(graph);
  const auto parity = [&](std::size_t node) { return owners[node] == kNoShard ? 0 : 1; };
  const auto gap = [&](std::size_t a, std::size_t b) { return owners[a] == owners[b] ? 0 : 1; };

  // The earliest stages give their number. A node of the caller's would stay behind the shards that
  // it came after, if it could.
  std::vector<int> stages(owners.size());
  std::vector<int> latest(owners.size());
  int shared = -1;
  for (std::size_t node = 0; node < stages.size(); ++node) {
    int stage = parity(node) == 0 ? 0 : std::max(shared, 1);
    for (const std::size_t other : predecessors[node]) {
      stage = std::max(stage, stages[other] + gap(other, node));
    }
    stages[node] = stage + (stage + parity(node)) % 2;
    if (parity(node) == 1) shared = stages[node];
    latest[node] = shared + 1;
  }
  // A shard's node waits until it is needed, so that few values pass from stage to stage.
  for (std::size_t node = 0; node < stages.size(); ++node) {
    if (parity(node) == 1) latest[node] = shared;
  }
  for (std::size_t node = stages.size(); node-- > 0;) {
    stages[node] = latest[node] - (latest[node] + parity(node)) % 2;
    for (const std::size_t other : predecessors[node]) {
      latest[other] = std::min(latest[other], stages[node] - gap(other, node));
    }
  }
  return stages;
}

/// The region of one shard in one stage.
class ShardRegion {
 public:
  explicit ShardRegion(const Graph& source) : source_(source) {}

  void copy(const Node& node) {
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(inside(input));
    const Values outputs = body_.add(*node.op, std::move(inputs), node.attrs, node.scope);
    for (std::size_t i = 0; i < outputs.size(); ++i) mapped_[node.outputs[i]] = outputs[i];
  }

  graph::Region finish(const Values& returned) {
    Values results;
    for (const Value value : returned) results.push_back(mapped_.at(value));
    body_.set_results(std::move(results));
    return std::make_shared<const Graph>(std::move(body_));
  }

  /// The values of the source that its parameters stand for.
  const Values& arguments() const { return arguments_; }

 private:
  /// Constants and fills are made again inside, where passes can see what they are.
  Value inside(Value value) {
    if (mapped_.contains(value)) return mapped_[value];
    if (source_.constant(value) != nullptr || is_fill(source_, value)) {
      copy(*source_.producer(value));
      return mapped_[value];
    }
    arguments_.push_back(value);
    return mapped_[value] = body_.add_parameter(source_.spec(value));
  }

  const Graph& source_;
  Graph body_;
  Values arguments_;
  std::unordered_map<Value, Value> mapped_;
};

/// Which values are used outside the stage that makes them.
std::vector<bool> leaving_values(const Graph& graph, const std::vector<int>& stages) {
  std::vector<bool> leaves(graph.value_count());
  for (const Value result : graph.results()) leaves[result] = true;
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) {
      const Node* producer = graph.producer(input);
      if (producer == nullptr) continue;
      if (stages[index_in(graph, *producer)] != stages[index_in(graph, node)]) leaves[input] = true;
    }
  }
  return leaves;
}

}  // namespace

Graph gather_shards(const Graph& graph, const std::vector<int>& owners) {
  const std::vector<int> stages = stages_of(graph, owners);
  const std::vector<bool> leaves = leaving_values(graph, stages);
  std::map<int, std::map<int, std::vector<const Node*>>> by_stage_and_owner;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    by_stage_and_owner[stages[index]][owners[index]].push_back(&graph.nodes()[index]);
  }

  Rewriter rewriter(graph);
  rewriter.copy_parameters();
  for (const auto& [stage, by_owner] : by_stage_and_owner) {
    if (stage % 2 == 0) {
      for (const Node* node : by_owner.at(kNoShard)) rewriter.copy(*node);
      continue;
    }
    std::vector<graph::Region> shards;
    Values inputs;
    Values outputs;
    for (const auto& [owner, nodes] : by_owner) {
      ShardRegion region(graph);
      Values returned;
      for (const Node* node : nodes) {
        region.copy(*node);
        std::copy_if(node->outputs.begin(), node->outputs.end(), std::back_inserter(returned),
                     [&](Value output) { return leaves[output]; });
      }
      shards.push_back(region.finish(returned));
      inputs.insert(inputs.end(), region.arguments().begin(), region.arguments().end());
      outputs.insert(outputs.end(), returned.begin(), returned.end());
    }
    rewriter.bind(outputs, rewriter.out().add(graph::kParallel, rewriter.mapped(inputs),
                                              graph::parallel_attrs(shards)));
  }
  return remove_dead_code(rewriter.finish());
}

}  // namespace tideflow::compiler
