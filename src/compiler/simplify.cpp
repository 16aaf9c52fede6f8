// Small rewrites that remove work without changing any arithmetic.

#include <algorithm>
#include <utility>

#include "compiler/passes.h"
#include "compiler/rewrite.h"
#include "core/dispatch.h"
#include "graph/fence.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;
using graph::OpKind;

/// Before: reshape(reshape(x, a), b)
/// After:  reshape(x, b)
void merge_reshapes(const Graph& graph, Node& node) {
  if (const Node* inner = produced_by(graph, node.inputs[0], names::kReshape)) {
    node.inputs[0] = inner->inputs[0];
  }
}

/// Before: transpose(transpose(x, a), b)
/// After:  transpose(x, a then b)
void merge_transposes(const Graph& graph, Node& node) {
  const Node* inner = produced_by(graph, node.inputs[0], names::kTranspose);
  if (inner == nullptr) return;
  Ints perm = node.attrs.ints("perm");
  for (std::int64_t& axis : perm) axis = inner->attrs.ints("perm")[axis];
  node.attrs.set("perm", perm);
  node.inputs[0] = inner->inputs[0];
}

/// Before: slice(slice(x, a), b)
/// After:  slice(x, b within a)
void merge_slices(const Graph& graph, Node& node) {
  const Node* inner = produced_by(graph, node.inputs[0], names::kSlice);
  if (inner == nullptr) return;
  Ints begin = node.attrs.ints("begin");
  const Ints& size = node.attrs.ints("size");
  if (inner->attrs.ints("step") != Ints(begin.size(), 1) || Shape(size).size() == 0) return;
  for (std::size_t axis = 0; axis < begin.size(); ++axis) {
    begin[axis] += inner->attrs.ints("begin")[axis];
  }
  node.attrs.set("begin", begin);
  node.inputs[0] = inner->inputs[0];
}

bool swaps_last_two_axes(Ints perm) {
  if (perm.size() < 2) return false;
  std::swap(perm[perm.size() - 2], perm.back());
  return std::is_sorted(perm.begin(), perm.end());
}

/// Before: matmul(transpose(a), b)
/// After:  matmul(a, b) transpose_a=true
void absorb_transposes(const Graph& graph, Node& node) {
  for (const std::size_t side : {0, 1}) {
    const Node* inner = produced_by(graph, node.inputs[side], names::kTranspose);
    if (inner == nullptr || !swaps_last_two_axes(inner->attrs.ints("perm"))) continue;
    const std::string_view flag = side == 0 ? "transpose_a" : "transpose_b";
    node.attrs.set(flag, !node.attrs.flag(flag));
    node.inputs[side] = inner->inputs[0];
  }
}

Shape broadcast_shape_of(const Graph& graph, const Values& values) {
  Shape shape;
  for (const Value value : values) shape = broadcast_shapes(shape, graph.spec(value).shape);
  return shape;
}

/// Before: add(broadcast_to(x, shape of y), y)
/// After:  add(x, y)
void absorb_broadcasts(const Graph& graph, Node& node, const Shape& shape) {
  for (Value& input : node.inputs) {
    const Node* inner = produced_by(graph, input, names::kBroadcastTo);
    if (inner == nullptr) continue;
    const Value expanded = std::exchange(input, inner->inputs[0]);
    if (broadcast_shape_of(graph, node.inputs) != shape) input = expanded;
  }
}

bool is_all_ones(const Graph& graph, Value value) {
  const Array* constant = graph.constant(value);
  return constant != nullptr && is_floating(constant->dtype()) &&
         dispatch_floating(constant->dtype(), [&]<class T>() {
           const std::span<const T> elements = constant->values<T>();
           return std::all_of(elements.begin(), elements.end(), [](T x) { return x == 1; });
         });
}

/// The input that the node's only output equals, as in `x * 1` or a slice of everything.
std::optional<Value> unchanged_input(const Graph& graph, const Node& node, const TensorSpec& spec) {
  const auto fits = [&](std::size_t index) { return graph.spec(node.inputs[index]) == spec; };
  const auto is_one = [&](std::size_t index) { return is_all_ones(graph, node.inputs[index]); };
  if (node.is(names::kMultiply) && fits(1) && is_one(0)) return node.inputs[1];
  const auto goes_forwards = [&] {
    const Ints& steps = node.attrs.ints("step");
    return std::all_of(steps.begin(), steps.end(), [](std::int64_t step) { return step > 0; });
  };
  if (node.is("update_slice") && fits(1) && goes_forwards()) return node.inputs[1];

  bool is_identity =
      node.is(names::kBroadcastTo) || node.is(names::kSumTo) || node.is(names::kResize);
  if (node.is(names::kMultiply) || node.is(names::kDivide)) {
    is_identity = is_one(1);
  } else if (node.is(names::kTranspose)) {
    const Ints& perm = node.attrs.ints("perm");
    is_identity = std::is_sorted(perm.begin(), perm.end());
  } else if (node.is(names::kSlice)) {
    is_identity = goes_forwards();
  }
  return is_identity && fits(0) ? std::optional(node.inputs[0]) : std::nullopt;
}

/// The inputs of a view that changes no shape, such as `stop_gradient`.
std::optional<Values> viewed_inputs(const Graph& source, const Graph& out, const Node& node) {
  Values inputs;
  for (const Value output : node.outputs) {
    inputs.push_back(node.inputs[inputs.size()]);
    if (out.spec(inputs.back()) != source.spec(output)) return std::nullopt;
  }
  return inputs;
}

}  // namespace

Graph simplify(const Graph& graph) {
  return rewrite(graph, [&](Graph& out, Node node) -> std::optional<Values> {
    if (node.outputs.empty() || !graph.is_static(*graph.producer(node.outputs[0]))) {
      return std::nullopt;
    }
    const TensorSpec& spec = graph.spec(node.outputs[0]);

    if (node.is(names::kReshape)) merge_reshapes(out, node);
    if (node.is(names::kTranspose)) merge_transposes(out, node);
    if (node.is(names::kSlice)) merge_slices(out, node);
    if (node.is(names::kMatmul)) absorb_transposes(out, node);
    if (node.op->kind == OpKind::elementwise) absorb_broadcasts(out, node, spec.shape);

    if (node.op->kind == OpKind::view && !node.is(names::kFence)) {
      if (std::optional<Values> inputs = viewed_inputs(graph, out, node)) return inputs;
    } else if (const std::optional<Value> input = unchanged_input(out, node, spec)) {
      return Values{*input};
    }
    return add_like(out, node);
  });
}

}  // namespace tideflow::compiler
