// Before: a = exp(x); b = read(v); return log(x)
// After:  return log(x)

#include <algorithm>

#include "compiler/passes.h"
#include "compiler/rewrite.h"

namespace tideflow::compiler {
namespace {

bool is_live(const Node& node, const std::vector<bool>& live) {
  const bool is_removable = node.op->is_pure() || node.op->effect == graph::Effect::reads_variable;
  return !is_removable ||
         std::any_of(node.outputs.begin(), node.outputs.end(), [&](Value v) { return live[v]; });
}

}  // namespace

std::vector<bool> live_values(const Graph& graph) {
  std::vector<bool> live(graph.value_count());
  for (const Value result : graph.results()) live[result] = true;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!is_live(*node, live)) continue;
    for (const Value input : node->inputs) live[input] = true;
  }
  return live;
}

Graph remove_dead_code(const Graph& graph) {
  const std::vector<bool> live = live_values(graph);
  Rewriter rewriter(graph);
  rewriter.copy_parameters();
  for (const Node& node : graph.nodes()) {
    if (is_live(node, live)) rewriter.copy(node);
  }
  return rewriter.finish();
}

}  // namespace tideflow::compiler
