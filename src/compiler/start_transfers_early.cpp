// Before: a = f(x); b = g(x); ticket = transfer(a)
// After:  a = f(x); ticket = transfer(a); b = g(x)
//
// The gradients of the last layers then travel while those of the first are computed.

#include <algorithm>
#include <vector>

#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/transfer.h"

namespace tideflow::compiler {

Graph start_transfers_early(Graph graph) {
  const std::vector<Node>& nodes = graph.nodes();
  if (std::ranges::none_of(nodes, graph::is_transfer)) return graph;

  // By the position of the node that they come before.
  std::vector<std::vector<const Node*>> transfers(nodes.size());
  std::size_t earliest = 0;
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    const Node& node = nodes[position];
    if (!graph::is_transfer(node)) {
      if (any_within(node, graph::is_transfer)) earliest = position + 1;
      continue;
    }
    for (const Value input : node.inputs) {
      const Node* producer = graph.producer(input);
      if (producer == nullptr) continue;
      earliest = std::max<std::size_t>(earliest, producer - nodes.data() + 1);
    }
    transfers[earliest].push_back(&node);
  }

  Rewriter rewriter(graph);
  rewriter.copy_parameters();
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    for (const Node* transfer : transfers[position]) rewriter.copy(*transfer);
    if (!graph::is_transfer(nodes[position])) rewriter.copy(nodes[position]);
  }
  return rewriter.finish();
}

}  // namespace tideflow::compiler
