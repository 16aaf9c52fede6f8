// Before: graph(x: float32[?, 3], captured: float32[3])
// After:  graph(x: float32[32, 3]), with captured a constant

#include "compiler/passes.h"
#include "compiler/rewrite.h"

namespace tideflow::compiler {

Graph specialize(const Graph& graph, std::span<const TensorSpec> arguments,
                 std::span<const Array> captures) {
  Rewriter rewriter(graph);
  Values values;
  for (const TensorSpec& spec : arguments) values.push_back(rewriter.out().add_parameter(spec));
  for (const Array& capture : captures) values.push_back(rewriter.out().add_constant(capture));
  rewriter.bind(graph.parameters(), values);
  for (const Node& node : graph.nodes()) rewriter.copy(node);
  return rewriter.finish();
}

}  // namespace tideflow::compiler
