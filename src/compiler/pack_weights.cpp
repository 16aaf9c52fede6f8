// Before: loop(h, w) { next h = matmul(h, w) }
// After:  p = pack_weights(w); loop(h, p) { next h = packed_matmul(h, p) }

#include "compiler/loop_passes.h"
#include "compiler/open_loop.h"
#include "graph/packed.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

/// Whether the node multiplies rows by a float32 matrix that is the same at every step.
bool has_fixed_weights(const OpenLoop& loop, const Node& node) {
  const Graph& body = loop.body();
  if (!node.is(graph::names::kMatmul) || !body.is_static(node) || node.attrs.flag("transpose_a")) {
    return false;
  }
  const Value weights = node.inputs[1];
  const TensorSpec& spec = body.spec(weights);
  return spec.dtype == float32 && spec.shape.rank() == 2 && spec.shape.size() > 0 &&
         (loop.has_role(weights, OpenLoop::Role::invariant) || body.constant(weights) != nullptr);
}

void pack_for(OpenLoop& loop) {
  for (const Node& node : loop.body().nodes()) {
    if (!has_fixed_weights(loop, node)) continue;
    const Value packed =
        loop.outer().add(graph::kPackWeights, {loop.outside(node.inputs[1])},
                         {{"transpose", node.attrs.flag("transpose_b")}}, node.scope)[0];
    const Values operands = {node.inputs[0], loop.add_input(OpenLoop::Role::invariant, packed)};
    const std::int64_t columns = loop.body().spec(node.outputs[0]).shape[-1];
    loop.replace(node.outputs[0], loop.draft().add(graph::kPackedMatmul, operands,
                                                   {{"columns", columns}}, node.scope)[0]);
  }
}

}  // namespace

Graph pack_weights(const Graph& graph) { return edit_loops(graph, pack_for); }

}  // namespace tideflow::compiler
