// Before: a = exp(x); b = read(v); return log(x)
// After:  return log(x)
//
// Loops and branches lose the inputs, carries and outputs that nothing needs.

#include <algorithm>
#include <memory>

#include "compiler/liveness.h"
#include "compiler/passes.h"
#include "compiler/regions.h"
#include "compiler/rewrite.h"
#include "graph/branch.h"
#include "graph/loop.h"

namespace tideflow::compiler {
namespace {

using Marks = Liveness::Marks;
using Kept = std::vector<bool>;

Values only_kept(const Values& values, const Kept& kept) {
  Values found;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i >= kept.size() || kept[i]) found.push_back(values[i]);
  }
  return found;
}

Kept which_are_live(const Values& values, const Marks& marks) {
  Kept kept;
  for (const Value value : values) kept.push_back(marks.values[value]);
  return kept;
}

/// The place that item `index` has among the kept.
std::size_t kept_before(const Kept& kept, std::size_t index) {
  const auto end = kept.begin() + static_cast<std::ptrdiff_t>(std::min(index, kept.size()));
  return std::count(kept.begin(), end, true);
}

Graph live_part(const Marks& marks, const Kept& parameters, const Kept& results);

void copy_live_loop(const Node& node, const Marks& marks, Rewriter& rewriter) {
  const Marks& inner = *marks.regions.at(&node).front();
  const graph::Loop loop = graph::Loop::of(node.attrs);
  const Kept inputs = which_are_live(loop.body->parameters(), inner);
  Kept outputs = which_are_live(node.outputs, marks);
  std::copy_n(inputs.begin(), loop.carries, outputs.begin());

  graph::Loop pruned = loop;
  pruned.body = std::make_shared<const Graph>(live_part(inner, inputs, outputs));
  pruned.carries = kept_before(inputs, loop.carries);
  pruned.sliced = kept_before(inputs, loop.carries + loop.sliced) - pruned.carries;
  pruned.first_residual = kept_before(outputs, loop.first_residual);
  pruned.varying.clear();
  for (const std::int64_t carry : loop.varying) {
    if (inputs[carry]) pruned.varying.push_back(std::int64_t(kept_before(inputs, carry)));
  }
  rewriter.bind(only_kept(node.outputs, outputs),
                rewriter.out().add(*node.op, rewriter.mapped(only_kept(node.inputs, inputs)),
                                   pruned.attrs(), node.scope));
}

void copy_live_branch(const Node& node, const Marks& marks, Rewriter& rewriter) {
  const std::vector<Marks*>& arms = marks.regions.at(&node);
  Kept operands(node.inputs.size() - 1);
  for (const Marks* arm : arms) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (arm->values[arm->graph->parameters()[i]]) operands[i] = true;
    }
  }
  const Kept outputs = which_are_live(node.outputs, marks);

  graph::Branch branch = graph::Branch::of(node.attrs);
  for (std::size_t i = 0; i < arms.size(); ++i) {
    Kept results;
    Ints places;
    for (const std::int64_t output : branch.arms[i].outputs) {
      results.push_back(outputs[output]);
      if (outputs[output]) places.push_back(std::int64_t(kept_before(outputs, output)));
    }
    branch.arms[i] = {std::make_shared<const Graph>(live_part(*arms[i], operands, results)),
                      places};
  }
  operands.insert(operands.begin(), true);
  rewriter.bind(only_kept(node.outputs, outputs),
                rewriter.out().add(*node.op, rewriter.mapped(only_kept(node.inputs, operands)),
                                   branch.attrs(), node.scope));
}

Graph live_part(const Marks& marks, const Kept& parameters, const Kept& results) {
  const Graph& graph = *marks.graph;
  Rewriter rewriter(graph);
  for (const Value parameter : only_kept(graph.parameters(), parameters)) {
    rewriter.bind(parameter, rewriter.out().add_parameter(graph.spec(parameter)));
  }
  for (const Node& node : graph.nodes()) {
    if (!marks.is_live(node)) continue;
    if (node.is(graph::names::kLoop)) {
      copy_live_loop(node, marks, rewriter);
    } else if (node.is(graph::names::kBranch)) {
      copy_live_branch(node, marks, rewriter);
    } else if (node.op->effect == graph::Effect::nested) {
      rewriter.bind(node.outputs,
                    rewriter.out().add(*node.op, rewriter.mapped(node.inputs),
                                       map_regions(node.attrs, remove_dead_code), node.scope));
    } else {
      rewriter.copy(node);
    }
  }
  const Values kept = rewriter.mapped(only_kept(graph.results(), results));
  Graph part = rewriter.finish();
  part.set_results(kept);
  return part;
}

}  // namespace

std::vector<bool> live_values(const Graph& graph) { return Liveness(graph).marks().values; }

Graph remove_dead_code(const Graph& graph) { return live_part(Liveness(graph).marks(), {}, {}); }

}  // namespace tideflow::compiler
