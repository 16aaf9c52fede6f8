#include "compiler/passes.h"

namespace tideflow::compiler {

Graph optimize(const Graph& graph, const graph::OpTable& ops, const graph::Device& device) {
  Graph result = remove_dead_code(graph);  // First too, so that no dead constant is computed.
  result = fold_constants(result, device);
  result = forward_variables(result);
  result = lower_splits(result, ops);
  result = simplify(result);
  result = merge_common_subexpressions(result);
  result = remove_dead_code(result);
  return fuse(result);
}

}  // namespace tideflow::compiler
