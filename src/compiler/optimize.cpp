#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"

namespace tideflow::compiler {
namespace {

Graph simplify_everywhere(const Graph& graph, const graph::OpTable& ops) {
  Graph result =
      map_regions(graph, [&](const Graph& region) { return simplify_everywhere(region, ops); });
  result = forward_variables(result);
  result = lower_splits(result, ops);
  result = simplify_loops(result, ops);
  result = simplify(result);
  return merge_common_subexpressions(result);
}

Graph fuse_everywhere(const Graph& graph) {
  return fuse(rewrite(graph, [](Graph& out, const Node& node) -> std::optional<Values> {
    if (node.op->effect != graph::Effect::nested || is_planned_late(out, node)) return std::nullopt;
    return out.add(*node.op, node.inputs, map_regions(node.attrs, fuse_everywhere), node.scope);
  }));
}

}  // namespace

Graph tidy(const Graph& graph, const graph::OpTable& ops, const graph::Device& device) {
  // Dead code goes first too, so that no dead constant is computed.
  const Graph folded = fold_constants(remove_dead_code(graph), ops, device);
  return remove_dead_code(simplify_everywhere(remove_dead_code(folded), ops));
}

Graph optimize(const Graph& graph, const graph::OpTable& ops, const graph::Device& device) {
  return fuse_everywhere(
      start_transfers_early(optimize_loops(tidy(graph, ops, device), ops, device)));
}

}  // namespace tideflow::compiler
