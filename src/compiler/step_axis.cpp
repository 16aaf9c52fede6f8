#include "compiler/step_axis.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/loop.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;
using graph::OpKind;

/// Ops that leave leading axes alone once their "axis" or "axes", if any, is moved on by one.
constexpr std::array<std::string_view, 10> kAlongAxes = {
    names::kConcat, "softmax", "log_softmax", "sparse_cross_entropy", "reduce_max",
    "reduce_min",   "argmax",  "argmin",      "euclidean_norm",       "reduce_prod"};

bool works_along_axes(const Node& node) {
  return std::count(kAlongAxes.begin(), kAlongAxes.end(), node.op->name) > 0;
}

Ints with_front(std::int64_t first, Ints rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

/// `stack` with axes of size 1 after the first, so that its rows have this rank.
Value with_row_rank(const Builder& out, Value stack, int rank) {
  Ints sizes = out.shape(stack).sizes();
  sizes.insert(sizes.begin() + 1, rank + 1 - sizes.size(), 1);
  return out.reshape(stack, sizes);
}

Ints shifted(Ints axes) {
  for (std::int64_t& axis : axes) axis += axis >= 0 ? 1 : 0;
  return axes;
}

graph::Attrs stacked_attrs(const Node& node, std::int64_t steps) {
  graph::Attrs attrs = node.attrs;
  if (node.is(names::kSlice)) {
    attrs.set("begin", with_front(0, attrs.ints("begin")));
    attrs.set("size", with_front(steps, attrs.ints("size")));
    attrs.set("step", with_front(1, attrs.ints("step")));
  } else if (node.is(names::kTranspose)) {
    attrs.set("perm", with_front(0, shifted(attrs.ints("perm"))));
  } else if (works_along_axes(node)) {
    for (const auto& [name, value] : node.attrs.entries()) {
      if (name == "axis") attrs.set(name, shifted({attrs.integer(name)})[0]);
      if (name == "axes") attrs.set(name, shifted(attrs.ints(name)));
    }
  }
  return attrs;
}

/// [steps, batch..., rows, columns] with the steps joined to one of the last two axes.
Value join_steps_to(const Builder& out, Value stack, int axis) {
  const Value beside = out.move_axis(stack, 0, axis - 1);
  Ints sizes = out.shape(beside).sizes();
  const auto steps = sizes.end() + axis - 1;
  steps[1] *= steps[0];
  sizes.erase(steps);
  return out.reshape(beside, sizes);
}

}  // namespace

bool takes_step_axis(const Graph& body, const Node& node, const std::vector<bool>& is_invariant) {
  if (!node.op->is_pure() || !body.is_static(node)) return false;
  if (node.is(names::kGather)) {
    return is_invariant[node.inputs[0]] && node.attrs.integer("axis") == 0;
  }
  return node.op->kind == OpKind::elementwise || node.is(names::kMatmul) ||
         node.is(names::kReshape) || node.is(names::kBroadcastTo) || node.is(names::kSumTo) ||
         node.is(names::kTranspose) || node.is(names::kSlice) || works_along_axes(node);
}

Values add_step_axis(const Builder& out, const Graph& body, const Node& node, Values inputs,
                     std::int64_t steps) {
  const auto stacked_shape = [&](Value value) {
    return graph::stack_of(body.spec(value), steps).shape;
  };
  const Shape result = stacked_shape(node.outputs[0]);
  if (node.is(names::kReshape)) return {out.reshape(inputs[0], result)};
  if (node.is(names::kBroadcastTo)) {
    return {out.broadcast_to(with_row_rank(out, inputs[0], result.rank() - 1), result)};
  }
  if (node.is(names::kSumTo)) {
    Ints kept = result.sizes();
    kept.insert(kept.begin() + 1, out.shape(inputs[0]).rank() - result.rank(), 1);
    return {out.reshape(out.sum_to(inputs[0], kept), result)};
  }

  const bool broadcasts = node.op->kind == OpKind::elementwise || node.is(names::kMatmul);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_stack = out.shape(inputs[i]) != body.spec(node.inputs[i]).shape;
    if (broadcasts && is_stack) inputs[i] = with_row_rank(out, inputs[i], result.rank() - 1);
    if (works_along_axes(node)) {
      inputs[i] = out.broadcast_to(inputs[i], stacked_shape(node.inputs[i]));
    }
  }
  return out.graph.add(*node.op, inputs, stacked_attrs(node, steps), node.scope);
}

Value fold_steps_into_depth(const Builder& out, const Node& matmul, Value a, Value b) {
  // The steps are cheapest joined to a depth that comes first, which a vector's can for nothing.
  const auto fold = [&](Value stack, bool& depth_is_last) {
    const Shape shape = out.shape(stack);
    if (depth_is_last && (shape[-1] == 1 || shape[-2] == 1)) {
      stack = out.move_axis(stack, -1, -2);
      depth_is_last = false;
    }
    return join_steps_to(out, stack, depth_is_last ? -1 : -2);
  };
  bool a_depth_is_last = !matmul.attrs.flag("transpose_a");
  bool b_depth_is_last = matmul.attrs.flag("transpose_b");
  a = fold(a, a_depth_is_last);
  b = fold(b, b_depth_is_last);
  return out.matmul(a, b, !a_depth_is_last, b_depth_is_last);
}

}  // namespace tideflow::compiler
