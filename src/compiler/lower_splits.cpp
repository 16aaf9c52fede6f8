// Before: a, b = split(x) axis=1 sizes=[2, 3]
// After:  a = slice(x) begin=[0, 0]; b = slice(x) begin=[0, 2]
//
// A split is one op so that its gradient is one concat. By now that has been taken, and slices are
// better: a fused kernel reads them where they lie, and an unused one is dead.

#include "compiler/passes.h"
#include "compiler/rewrite.h"
#include "graph/primitives.h"

namespace tideflow::compiler {

Graph lower_splits(const Graph& graph, const graph::OpTable& ops) {
  return rewrite(graph, [&](Graph& out, const Node& node) -> std::optional<Values> {
    if (!node.is(graph::names::kSplit) || !graph.is_static(*graph.producer(node.outputs[0]))) {
      return std::nullopt;
    }
    const std::int64_t axis = node.attrs.integer("axis");
    Ints begin(out.spec(node.inputs[0]).shape.rank(), 0);
    const Ints step(begin.size(), 1);
    Values pieces;
    for (const Value output : node.outputs) {
      const Ints& size = graph.spec(output).shape.sizes();
      const graph::Attrs attrs = {{"begin", begin}, {"size", size}, {"step", step}};
      pieces.push_back(out.add(ops.slice, node.inputs, attrs, node.scope)[0]);
      begin[axis] += size[axis];
    }
    return pieces;
  });
}

}  // namespace tideflow::compiler
