#include "compiler/passes.h"

namespace tideflow::compiler {

Graph optimize_loops(const Graph& graph, const graph::OpTable& /*ops*/,
                     const graph::Device& /*device*/) {
  return graph;
}

}  // namespace tideflow::compiler
