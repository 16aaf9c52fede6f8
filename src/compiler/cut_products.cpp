// Before: concat(x, h) @ w                  p = g @ w^T; slice(p, left); slice(p, right)
// After:  x @ w[:n] + h @ w[n:]             g @ w[left]^T; g @ w[right]^T
//
// A product is cut where one part of it can then leave the loop, or is not needed at all.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "compiler/builder.h"
#include "compiler/loop_costs.h"
#include "compiler/loop_flow.h"
#include "compiler/loop_passes.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;

/// Sorts the parts of the left operand into invariant ones, those that can precede the loop, and
/// the rest. Each kind gets a product.
void cut_depth(OpenLoop& loop, const LoopFlow& flow, const Builder& out, const Node& product) {
  const Graph& body = loop.body();
  const Node* concat = body.producer(product.inputs[0]);
  if (concat == nullptr || !concat->is(names::kConcat) || flow.can_precede(product.inputs[0]) ||
      concat->attrs.integer("axis") != out.shape(product.inputs[0]).rank() - 1) {
    return;
  }
  const auto is_fixed = [&](Value part) { return flow.is_invariant(part); };
  const auto is_early = [&](Value part) { return flow.can_precede(part) && !is_fixed(part); };
  ProductSize early = size_of_product(body, product);
  early.depth = 0;
  for (const Value part : concat->inputs) early.depth += is_early(part) ? out.shape(part)[-1] : 0;
  const bool cuts_early = early.depth > 0 && repays_separating(early);
  if (!cuts_early && std::none_of(concat->inputs.begin(), concat->inputs.end(), is_fixed)) return;

  const bool transposed = product.attrs.flag("transpose_b");
  const int depth_axis = transposed ? 1 : 0;
  enum Kind : std::uint8_t { kFixed, kEarly, kRest };
  std::array<Values, 3> parts;
  std::array<std::vector<std::pair<std::int64_t, std::int64_t>>, 3> ranges;
  std::int64_t begin = 0;
  for (const Value part : concat->inputs) {
    Kind kind = cuts_early && is_early(part) ? kEarly : kRest;
    if (is_fixed(part)) kind = kFixed;
    const std::int64_t depth = out.shape(part)[-1];
    parts[kind].push_back(part);
    if (ranges[kind].empty() || ranges[kind].back().second != begin) {
      ranges[kind].emplace_back(begin, begin);
    }
    ranges[kind].back().second = begin += depth;
  }
  Values terms;
  for (const Kind kind : {kFixed, kEarly, kRest}) {
    if (parts[kind].empty()) continue;
    Values weights;
    for (const auto& [first, end] : ranges[kind]) {
      weights.push_back(out.slice(product.inputs[1], depth_axis, first, end - first));
    }
    const Value left = out.concat(parts[kind], -1);
    terms.push_back(out.matmul(left, out.concat(weights, depth_axis), false, transposed));
  }
  loop.replace(product.outputs[0], out.sum(terms));
}

/// Slices of a product's columns, and the range that they span.
struct Columns {
  std::vector<const Node*> slices;
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = 0;

  void add(const Node* slice) {
    slices.push_back(slice);
    begin = std::min(begin, slice->attrs.ints("begin").back());
    end = std::max(end, slice->attrs.ints("begin").back() + slice->attrs.ints("size").back());
  }
};

void cut_columns(OpenLoop& loop, const LoopFlow& flow, const Builder& out, const Node& product) {
  const Value whole = product.outputs[0];
  if (flow.is_result(whole)) return;
  Columns all;
  Columns late;
  Columns rest;
  for (const Node* user : flow.users(whole)) {
    if (!user->is(names::kSlice) || !loop.body().is_static(*user) ||
        user->attrs.ints("step").back() != 1 || user->attrs.ints("size").back() == 0) {
      return;
    }
    all.add(user);
    (flow.can_follow(user->outputs[0]) ? late : rest).add(user);
  }

  const auto compute_apart = [&](const Columns& columns) {
    const bool transposed = product.attrs.flag("transpose_b");
    const Value weights = out.slice(product.inputs[1], transposed ? 0 : 1, columns.begin,
                                    columns.end - columns.begin);
    const Value part = out.matmul(product.inputs[0], weights, false, transposed);
    for (const Node* slice : columns.slices) {
      Node narrowed = *slice;
      Ints begin = slice->attrs.ints("begin");
      begin.back() -= columns.begin;
      narrowed.attrs.set("begin", begin);
      narrowed.inputs = {part};
      const Ints& steps = slice->attrs.ints("step");
      const bool is_whole = out.shape(slice->outputs[0]) == out.shape(part) &&
                            *std::min_element(steps.begin(), steps.end()) > 0;
      loop.replace(slice->outputs[0], is_whole ? part : add_like(out.graph, narrowed)[0]);
    }
  };
  ProductSize size = size_of_product(loop.body(), product);
  const bool are_apart = !late.slices.empty() && !rest.slices.empty() &&
                         (late.end <= rest.begin || rest.end <= late.begin);
  if (are_apart && repays_separating({size.rows, size.depth, late.end - late.begin})) {
    compute_apart(late);
    compute_apart(rest);
  } else if (!all.slices.empty() && all.end - all.begin < size.columns) {
    compute_apart(all);
  }
}

}  // namespace

Graph cut_products(const Graph& graph, const graph::OpTable& ops) {
  const auto cut_each = [&](const Graph& source, const auto& cut) {
    return edit_loops(source, [&](OpenLoop& loop) {
      const LoopFlow flow(loop);
      for (const Node& node : loop.body().nodes()) {
        if (flow.applies_weights(node)) cut(loop, flow, {loop.draft(), ops, node.scope}, node);
      }
    });
  };
  return cut_each(cut_each(graph, cut_columns), cut_depth);
}

}  // namespace tideflow::compiler
