#include "compiler/builder.h"

#include <algorithm>
#include <numeric>

#include "graph/branch.h"
#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

Value with_shape(const Builder& out, const graph::OpDef& op, Value x, const Shape& to) {
  return out.shape(x) == to ? x : out.graph.add(op, {x}, {{"shape", to.sizes()}}, out.scope)[0];
}

}  // namespace

Value Builder::zeros(const TensorSpec& spec) const {
  return broadcast_to(graph.add_constant(graph::absent_value({{}, spec.dtype})), spec.shape);
}

Value Builder::reshape(Value x, const Shape& to) const {
  return with_shape(*this, ops.reshape, x, to);
}

Value Builder::broadcast_to(Value x, const Shape& to) const {
  return with_shape(*this, ops.broadcast_to, x, to);
}

Value Builder::sum_to(Value x, const Shape& to) const {
  return with_shape(*this, ops.sum_to, x, to);
}

Value Builder::move_axis(Value x, int from, int to) const {
  const Shape before = shape(x);
  Ints perm(before.rank());
  std::iota(perm.begin(), perm.end(), 0);
  from = normalize_axis(from, before.rank());
  perm.erase(perm.begin() + from);
  perm.insert(perm.begin() + normalize_axis(to, before.rank()), from);

  Ints after;
  Ints long_axes;
  for (const std::int64_t axis : perm) {
    after.push_back(before[axis]);
    if (before[axis] != 1) long_axes.push_back(axis);
  }
  if (std::is_sorted(long_axes.begin(), long_axes.end())) return reshape(x, after);
  return graph.add(ops.transpose, {x}, {{"perm", perm}}, scope)[0];
}

Value Builder::slice(Value x, int axis, std::int64_t begin, std::int64_t size) const {
  Ints sizes = shape(x).sizes();
  axis = normalize_axis(axis, static_cast<int>(sizes.size()));
  if (size == sizes[axis]) return x;
  Ints begins(sizes.size(), 0);
  begins[axis] = begin;
  sizes[axis] = size;
  const graph::Attrs attrs = {{"begin", begins}, {"size", sizes}, {"step", Ints(sizes.size(), 1)}};
  return graph.add(ops.slice, {x}, attrs, scope)[0];
}

Value Builder::concat(const Values& parts, int axis) const {
  if (parts.size() == 1) return parts[0];
  const std::int64_t from_start = normalize_axis(axis, shape(parts[0]).rank());
  return graph.add(ops.concat, parts, {{"axis", from_start}}, scope)[0];
}

Value Builder::matmul(Value a, Value b, bool transpose_a, bool transpose_b) const {
  const graph::Attrs attrs = {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}};
  return graph.add(ops.matmul, {a, b}, attrs, scope)[0];
}

Value Builder::sum(const Values& terms) const {
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0], [&](Value total, Value term) {
    return graph.add(ops.add, {total, term}, {}, scope)[0];
  });
}

bool is_zeros(const Graph& graph, Value value) {
  if (const Array* constant = graph.constant(value)) {
    if (constant->dtype() == DType::string) return false;
    const auto* bytes = static_cast<const std::uint8_t*>(constant->data());
    return std::all_of(bytes, bytes + constant->spec().bytes(),
                       [](std::uint8_t byte) { return byte == 0; });
  }
  const Node* node = graph.producer(value);
  return node != nullptr &&
         (node->is(graph::names::kBroadcastTo) || node->is(graph::names::kReshape) ||
          node->is(graph::names::kSlice)) &&
         is_zeros(graph, node->inputs[0]);
}

}  // namespace tideflow::compiler
