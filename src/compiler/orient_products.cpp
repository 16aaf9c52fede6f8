// Before: w @ v, where w is invariant and v is a column, or a batch of columns
// After:  reshape(reshape(v) @ w^T)
//
// The other passes look for weights on the right, and a batch of columns becomes one matrix.

#include "compiler/builder.h"
#include "compiler/loop_flow.h"
#include "compiler/loop_passes.h"
#include "graph/primitives.h"

namespace tideflow::compiler {

Graph orient_products(const Graph& graph, const graph::OpTable& ops) {
  return edit_loops(graph, [&](OpenLoop& loop) {
    const LoopFlow flow(loop);
    for (const Node& node : loop.body().nodes()) {
      if (!node.is(graph::names::kMatmul) || !loop.body().is_static(node)) continue;
      const Builder out{loop.draft(), ops, node.scope};
      const Value weights = node.inputs[0];
      const Value columns = node.inputs[1];
      const Shape result = out.shape(node.outputs[0]);
      if (!flow.is_invariant(weights) || out.shape(weights).rank() != 2 ||
          flow.is_invariant(columns) || result[-1] != 1) {
        continue;
      }
      const bool transposed = node.attrs.flag("transpose_a");
      const std::int64_t batch = Shape(Ints(result.begin(), result.end() - 2)).size();
      const Value rows = out.reshape(columns, {batch, out.shape(weights)[transposed ? 0 : 1]});
      const Value product = out.matmul(rows, weights, false, !transposed);
      loop.replace(node.outputs[0], out.reshape(product, result));
    }
  });
}

}  // namespace tideflow::compiler
