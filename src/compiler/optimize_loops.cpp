#include "compiler/loop_passes.h"
#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rows/split_rows.h"
#include "cpu/threads.h"

namespace tideflow::compiler {

Graph optimize_loops(const Graph& graph, const graph::OpTable& ops, const graph::Device& device) {
  if (!has_loops(graph)) return graph;
  Graph result = lift_branch_terms(graph, ops);
  result = simplify_loop_sums(result, ops);
  result = hoist_invariants(result, ops);
  result = hoist_draws(result);
  result = recompute_residuals(result);
  result = orient_products(result, ops);
  result = tidy(result, ops, device);

  // Before work leaves the loops, so that each thread also does the large products of its own rows.
  result = split_rows(result, ops, cpu::thread_count());

  // These three only rewrite bodies. What they do to weights is hoisted, and what they set free
  // from the carries is moved.
  result = cut_products(result, ops);
  result = merge_products(result, ops);
  result = merge_weight_gradients(result, ops);
  result = move_work(result, ops);
  result = hoist_invariants(result, ops);
  result = tidy(result, ops, device);  // Leaves transposes to the products, and so to the packing.

  result = pack_weights(result);
  result = hoist_invariants(result, ops);
  return tidy(result, ops, device);
}

}  // namespace tideflow::compiler
