// Before: g = concat(a, b); du += x^T @ a; dv += x^T @ b; dc += sum_to(a); dd += sum_to(b)
// After:  p = x^T @ g; du += slice(p); dv += slice(p); s = sum_to(g); dc += slice(s); ...
//
// These sums later move behind the loop. Merged, they need one stack, which the loop has made
// anyway for the product that it keeps, and read it once.

#include <algorithm>
#include <map>

#include "compiler/builder.h"
#include "compiler/loop_flow.h"
#include "compiler/loop_passes.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;

/// Nodes that do the same to different matrices, by that matrix.
using Family = std::map<Value, const Node*>;

bool is_weight_gradient(const Graph& body, const LoopFlow& flow, const Node& node) {
  return node.is(names::kMatmul) && body.is_static(node) && flow.is_only_summed(node.outputs[0]) &&
         node.attrs.flag("transpose_a") && !node.attrs.flag("transpose_b") &&
         body.spec(node.outputs[0]).shape.rank() == 2;
}

bool is_bias_gradient(const Graph& body, const LoopFlow& flow, const Node& node) {
  if (!node.is(names::kSumTo) || !body.is_static(node) || !flow.is_only_summed(node.outputs[0])) {
    return false;
  }
  const Shape& from = body.spec(node.inputs[0]).shape;
  const Shape& to = body.spec(node.outputs[0]).shape;
  return from.rank() == 2 && to.rank() > 0 && to[-1] == from[1] && to.size() == from[1];
}

/// Replaces the members for `parts` by consecutive slices of `merged`, and takes them out.
void share_out(OpenLoop& loop, const Builder& out, Family& family, const Values& parts,
               Value merged, int axis) {
  std::int64_t begin = 0;
  for (const Value part : parts) {
    const std::int64_t size = out.shape(part)[1];
    if (const auto member = family.extract(part)) {
      const Value old = member.mapped()->outputs[0];
      loop.replace(old, out.reshape(out.slice(merged, axis, begin, size), out.shape(old)));
    }
    begin += size;
  }
}

/// The concats along the columns whose parts all have a member. The widest comes first.
std::vector<const Node*> concats_for(const Graph& body, const Family& family) {
  std::vector<const Node*> found;
  for (const Node& node : body.nodes()) {
    if (node.is(names::kConcat) && node.attrs.integer("axis") == 1 &&
        std::all_of(node.inputs.begin(), node.inputs.end(),
                    [&](Value part) { return family.contains(part); })) {
      found.push_back(&node);
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const Node* a, const Node* b) {
    return a->inputs.size() > b->inputs.size();
  });
  return found;
}

/// Merges the products that share their operand on the other side than `side`.
void merge_along(OpenLoop& loop, const graph::OpTable& ops, int side) {
  const Graph& body = loop.body();
  const LoopFlow flow(loop);
  std::map<Value, Family> families;
  for (const Node& node : body.nodes()) {
    if (is_weight_gradient(body, flow, node)) {
      families[node.inputs[1 - side]][node.inputs[side]] = &node;
    }
  }
  for (auto& [shared, family] : families) {
    const Builder out{loop.draft(), ops, family.begin()->second->scope};
    const auto merge = [&](const Values& parts, Value joined) {
      const Value product = side == 0 ? out.matmul(joined, shared, true, false)
                                      : out.matmul(shared, joined, true, false);
      share_out(loop, out, family, parts, product, side);
    };
    for (auto found = concats_for(body, family); !found.empty();
         found = concats_for(body, family)) {
      merge(found[0]->inputs, found[0]->outputs[0]);
    }

    // A new concat pays if it is less to copy than the shared operand is to read again.
    Values parts;
    std::int64_t columns = 0;
    for (const auto& [part, member] : family) {
      parts.push_back(part);
      columns += out.shape(part)[1];
    }
    if (parts.size() > 1 && 2 * columns <= out.shape(shared)[1]) merge(parts, out.concat(parts, 1));
  }
}

void merge_bias_gradients(OpenLoop& loop, const graph::OpTable& ops) {
  const Graph& body = loop.body();
  const LoopFlow flow(loop);
  Family family;
  for (const Node& node : body.nodes()) {
    if (is_bias_gradient(body, flow, node)) family[node.inputs[0]] = &node;
  }
  for (auto found = concats_for(body, family); !found.empty(); found = concats_for(body, family)) {
    const Builder out{loop.draft(), ops, found[0]->scope};
    const Value joined = found[0]->outputs[0];
    share_out(loop, out, family, found[0]->inputs, out.sum_to(joined, {out.shape(joined)[1]}), 0);
  }
}

}  // namespace

Graph merge_weight_gradients(const Graph& graph, const graph::OpTable& ops) {
  const Graph by_columns = edit_loops(graph, [&](OpenLoop& loop) {
    merge_along(loop, ops, 1);
    merge_bias_gradients(loop, ops);
  });
  return edit_loops(by_columns, [&](OpenLoop& loop) { merge_along(loop, ops, 0); });
}

}  // namespace tideflow::compiler
