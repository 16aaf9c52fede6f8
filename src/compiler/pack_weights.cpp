// Before: loop(h, w) { next h = matmul(h, w) }
// After:  p = pack_weights(w); loop(h, p) { next h = packed_matmul(h, p) }

#include <map>
#include <memory>
#include <utility>

#include "compiler/effects.h"
#include "compiler/loop_passes.h"
#include "compiler/open_loop.h"
#include "graph/branch.h"
#include "graph/packed.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

/// The packed form of a matrix, or of its transpose.
using Packs = std::map<std::pair<Value, bool>, Value>;

/// Whether the value is a float32 matrix that is the same at every step.
bool is_fixed_matrix(const OpenLoop& loop, Value value) {
  const TensorSpec& spec = loop.body().spec(value);
  return spec.dtype == float32 && spec.shape.rank() == 2 && spec.shape.size() > 0 &&
         (loop.has_role(value, OpenLoop::Role::invariant) ||
          loop.body().constant(value) != nullptr);
}

std::optional<Values> add_with_packs(Graph& out, const Node& node, const Packs& packs);

/// A branch takes the packed forms of its operands as further operands.
std::optional<Values> add_branch_with_packs(Graph& out, const Node& node, const Packs& packs) {
  Values inputs = node.inputs;
  // By the operand's place, that of its packed form.
  Packs places;
  for (Value i = 1; i < node.inputs.size(); ++i) {
    for (const bool transpose : {false, true}) {
      const auto packed = packs.find({node.inputs[i], transpose});
      if (packed == packs.end()) continue;
      places[{i - 1, transpose}] = static_cast<Value>(inputs.size() - 1);
      inputs.push_back(packed->second);
    }
  }
  if (places.empty()) return std::nullopt;

  graph::Branch branch = graph::Branch::of(node.attrs);
  for (graph::Branch::Arm& arm : branch.arms) {
    // Its parameters come first, so that their values are their places.
    Graph body;
    for (const Value old : arm.body->parameters()) body.add_parameter(arm.body->spec(old));
    const Values arguments = body.parameters();
    for (std::size_t i = node.inputs.size(); i < inputs.size(); ++i)
      body.add_parameter(out.spec(inputs[i]));
    body.set_results(rewrite_into(body, *arm.body, arguments, [&](Graph& inner, const Node& next) {
      return add_with_packs(inner, next, places);
    }));
    arm.body = std::make_shared<const Graph>(std::move(body));
  }
  return out.add(*node.op, inputs, branch.attrs(), node.scope);
}

/// Nothing if the node has no use for them.
std::optional<Values> add_with_packs(Graph& out, const Node& node, const Packs& packs) {
  if (node.is(graph::names::kBranch)) return add_branch_with_packs(out, node, packs);
  if (!node.is(graph::names::kMatmul) || node.attrs.flag("transpose_a") ||
      !out.spec(node.inputs[0]).shape.is_known()) {
    return std::nullopt;
  }
  const bool transpose = node.attrs.flag("transpose_b");
  const auto packed = packs.find({node.inputs[1], transpose});
  if (packed == packs.end()) return std::nullopt;
  const std::int64_t columns = out.spec(node.inputs[1]).shape[transpose ? 0 : 1];
  return out.add(graph::kPackedMatmul, {node.inputs[0], packed->second}, {{"columns", columns}},
                 node.scope);
}

/// Offers each product and branch both forms of its matrices. Those that go unused are dead code.
void pack_for(OpenLoop& loop) {
  Packs packs;
  for (const Node& node : loop.body().nodes()) {
    if (!node.is(graph::names::kMatmul) && !node.is(graph::names::kBranch)) continue;
    if (is_observable(node)) continue;  // It has to keep its place among the effects.
    for (const Value input : node.inputs) {
      if (!is_fixed_matrix(loop, input) || packs.contains({input, false})) continue;
      for (const bool transpose : {false, true}) {
        const Value packed = loop.outer().add(graph::kPackWeights, {loop.outside(input)},
                                              {{"transpose", transpose}}, node.scope)[0];
        packs[{input, transpose}] = loop.add_input(OpenLoop::Role::invariant, packed);
      }
    }
    const std::optional<Values> outputs = add_with_packs(loop.draft(), node, packs);
    if (!outputs) continue;
    for (std::size_t i = 0; i < outputs->size(); ++i) loop.replace(node.outputs[i], (*outputs)[i]);
  }
}

}  // namespace

Graph pack_weights(const Graph& graph) { return edit_loops(graph, pack_for); }

}  // namespace tideflow::compiler
