// Gives each value a hash of the operations that lead to it. Fusion does not change bits, so the
// hash sees through it; loops and shards do, so it records them.
#include <algorithm>
#include <string_view>
#include <utility>

#include "compiler/observers.h"
#include "compiler/regions.h"
#include "graph/branch.h"
#include "graph/loop.h"
#include "graph/parallel.h"

namespace tideflow::compiler {
namespace {

using Hash = std::uint64_t;
using Hashes = std::vector<Hash>;

/// The finaliser of SplitMix64.
Hash blend(Hash a, Hash b) {
  Hash x = a * 0x9E3779B97F4A7C15U + b + 1;
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

Hash hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

Hashes hashes_between(const Hashes& all, std::size_t first, std::size_t count) {
  const auto begin = all.begin() + static_cast<std::ptrdiff_t>(first);
  return {begin, begin + static_cast<std::ptrdiff_t>(count)};
}

std::size_t most_carries(const graph::Graph& graph) {
  std::size_t most = 0;
  for_each_node(graph, [&](const graph::Node& node) {
    if (node.is(graph::names::kLoop)) most = std::max(most, graph::Loop::of(node.attrs).carries);
  });
  return most;
}

class Hasher {
 public:
  /// A loop is followed for `rounds` steps, enough for each carry to reach all that it affects.
  explicit Hasher(std::size_t rounds) : rounds_(rounds) {}

  Hashes of_whole(const graph::Graph& graph) {
    Hashes arguments;
    while (arguments.size() < graph.parameters().size()) arguments.push_back(arguments.size());
    Hashes hashes = of_results(graph, arguments);
    hashes.push_back(std::exchange(effects_, 0));
    return hashes;
  }

 private:
  Hashes of_results(const graph::Graph& graph, const Hashes& arguments) {
    Hashes values(graph.value_count());
    const auto select = [&](const graph::Values& chosen) {
      Hashes hashes;
      for (const graph::Value value : chosen) hashes.push_back(values[value]);
      return hashes;
    };
    for (std::size_t i = 0; i < arguments.size(); ++i) values[graph.parameters()[i]] = arguments[i];
    for (const graph::Node& node : graph.nodes()) {
      if (graph::observer_of(node) != nullptr) continue;
      const Hashes outputs = of_outputs(graph, node, select(node.inputs));
      for (std::size_t i = 0; i < outputs.size(); ++i) values[node.outputs[i]] = outputs[i];
    }
    return select(graph.results());
  }

  Hashes of_outputs(const graph::Graph& graph, const graph::Node& node, const Hashes& inputs) {
    if (node.op == &graph::kFused) return of_results(*node.attrs.region("body"), inputs);
    if (node.op == &graph::kParallel) return of_shards(node, inputs);
    if (node.is(graph::names::kBranch)) return of_branch(node, inputs);
    if (node.is(graph::names::kLoop)) return of_loop(node, inputs, is_planned_late(graph, node));

    Hash hash = node.op == &graph::kHostCall ? hash_of(graph::host_function_of(node.attrs).name())
                                             : blend(hash_of(node.op->name), node.attrs.hash());
    for (const Hash input : inputs) hash = blend(hash, input);
    if (node.op == &graph::kAssignVariable || node.op == &graph::kHostCall) effects_ += hash;
    Hashes outputs;
    while (outputs.size() < node.outputs.size()) outputs.push_back(blend(hash, outputs.size()));
    return outputs;
  }

  Hashes of_shards(const graph::Node& node, const Hashes& inputs) {
    Hashes outputs;
    std::size_t first = 0;
    for (const graph::Region& shard : graph::shards_of(node.attrs)) {
      Hashes arguments = hashes_between(inputs, first, shard->parameters().size());
      first += arguments.size();
      for (Hash& argument : arguments) argument = blend(argument, hash_of("shard"));
      for (const Hash result : of_results(*shard, arguments)) outputs.push_back(result);
    }
    return outputs;
  }

  Hashes of_branch(const graph::Node& node, const Hashes& inputs) {
    Hashes outputs(node.outputs.size(), inputs[0]);
    for (const graph::Branch::Arm& arm : graph::Branch::of(node.attrs).arms) {
      const Hashes results = of_results(*arm.body, hashes_between(inputs, 1, inputs.size() - 1));
      for (std::size_t i = 0; i < results.size(); ++i) {
        outputs[arm.outputs[i]] = blend(outputs[arm.outputs[i]], results[i]);
      }
    }
    return outputs;
  }

  Hashes of_loop(const graph::Node& node, const Hashes& inputs, bool is_late) {
    const graph::Loop loop = graph::Loop::of(node.attrs);
    Hash course = blend(static_cast<Hash>(loop.steps), loop.reversed ? 1 : 0);
    // The passes have yet to see such a loop, and anything in it may sway them.
    if (is_late) {
      for_each_node(node, [&](const graph::Node& inner) {
        course = blend(blend(course, hash_of(inner.op->name)), inner.outputs.size());
      });
    }
    Hashes arguments = hashes_between(inputs, 0, loop.body->parameters().size());
    Hashes results;
    for (std::size_t round = 0; round < rounds_; ++round) {
      results = of_results(*loop.body, arguments);
      for (std::size_t i = 0; i < loop.carries; ++i) arguments[i] = blend(inputs[i], results[i]);
    }
    if (loop.conditional) course = blend(course, results[0]);
    for (Hash& result : results) result = blend(result, course);
    return results;
  }

  std::size_t rounds_;
  /// A sum, because an observer may change the order of assignments.
  Hash effects_ = 0;
};

}  // namespace

bool have_same_arithmetic(const graph::Graph& a, const graph::Graph& b) {
  Hasher hasher(1 + std::max(most_carries(a), most_carries(b)));
  return hasher.of_whole(a) == hasher.of_whole(b);
}

}  // namespace tideflow::compiler
