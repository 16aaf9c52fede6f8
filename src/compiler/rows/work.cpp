#include "compiler/rows/work.h"

#include "compiler/regions.h"
#include "graph/loop.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

double kernel_work(const Graph& graph, const Node& node) {
  namespace names = graph::names;
  constexpr double kWorkPerDraw = 40;
  if (node.inputs.empty() || node.outputs.empty()) return 0;
  const auto shape = [&](std::size_t input) { return graph.spec(node.inputs[input]).shape; };
  const double first = size_of(graph, node.inputs[0]);
  const double outputs = size_of(graph, node.outputs[0]);

  if (node.is(names::kMatmul)) return outputs * shape(0)[node.attrs.flag("transpose_a") ? -2 : -1];
  if (node.op->name.starts_with("conv2d")) {
    // One of the three tensors times the leading sizes of the second input counts every product.
    const double leading = shape(1)[0] * shape(1)[1] * shape(1)[2];
    return (node.is("conv2d_transpose") ? first : outputs) * leading;
  }
  if (node.op->name.starts_with("random_") || node.is("dropout_mask"))
    return kWorkPerDraw * outputs;
  // These touch only a part of their first input.
  if (node.is(names::kGather) || node.is(names::kSlice)) return kWorkPerElement * outputs;
  if (node.is(names::kScatter) || node.is("update_slice")) {
    return kWorkPerElement * size_of(graph, node.inputs.back());
  }
  return kWorkPerElement * std::max(first, outputs);
}

/// How often the regions of a node are sure to run. A limit says little about a conditional loop.
double sure_runs(const Node& node) {
  if (!node.is(graph::names::kLoop)) return 1;
  const graph::Loop loop = graph::Loop::of(node.attrs);
  return loop.conditional ? 1 : static_cast<double>(loop.steps);
}

void add_work(Work& sum, const Work& part, double times) {
  sum.total += times * part.total;
  sum.repeated += times * part.repeated;
  sum.calls += times * part.calls;
  sum.largest = std::max(sum.largest, part.largest);
}

}  // namespace

Work work_of(const Graph& graph, const Node& node, const std::optional<NodeSplit>& split) {
  if (node.op == &graph::kConstant || node.op->kind == graph::OpKind::view) return {};
  if (node.op->effect != graph::Effect::nested) {
    const double work = kernel_work(graph, node);
    return {.total = work, .repeated = split ? 0 : work, .largest = work, .calls = 1};
  }

  const double times = sure_runs(node);
  const bool has_split_regions = split && !split->regions.empty();
  Work work;
  std::size_t count = 0;
  for (const Graph* region : regions_of(node)) {
    const GraphSplit unsplit(*region);
    const GraphSplit& inner = has_split_regions ? split->regions[count++] : unsplit;
    for (std::size_t index = 0; index < inner.nodes.size(); ++index) {
      add_work(work, work_of(*region, region->nodes()[index], inner.nodes[index]), times);
    }
  }
  // Each shard takes its own steps.
  if (split && !has_split_regions) work.repeated = work.calls = 0;
  return work;
}

}  // namespace tideflow::compiler
