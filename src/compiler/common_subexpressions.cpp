// Before: exp(x) + exp(x)
// After:  e = exp(x); e + e

#include <functional>
#include <unordered_map>

#include "compiler/passes.h"
#include "compiler/rewrite.h"

namespace tideflow::compiler {
namespace {

struct HashOfComputation {
  std::size_t operator()(const Node& node) const {
    std::size_t seed = std::hash<const graph::OpDef*>()(node.op) ^ node.attrs.hash();
    for (const Value input : node.inputs) seed = (seed * 1000003) ^ input;
    return seed;
  }
};

struct IsSameComputation {
  bool operator()(const Node& a, const Node& b) const {
    return a.op == b.op && a.inputs == b.inputs && a.attrs == b.attrs;
  }
};

}  // namespace

Graph merge_common_subexpressions(const Graph& graph) {
  std::unordered_map<Node, Values, HashOfComputation, IsSameComputation> seen;
  return rewrite(graph, [&](Graph& out, const Node& node) -> std::optional<Values> {
    if (!node.op->is_pure()) return std::nullopt;
    const auto [entry, is_first] = seen.try_emplace(node);
    if (is_first) entry->second = add_like(out, node);
    return entry->second;
  });
}

}  // namespace tideflow::compiler
