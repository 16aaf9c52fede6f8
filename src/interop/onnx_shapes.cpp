// Ops that move elements about by their positions.
#include <algorithm>

#include "graph/primitives.h"
#include "interop/onnx_rules.h"

namespace tideflow::onnx {
namespace {

Term reshape_rule(const Use& use) {
  Terms sizes = use.sizes("shape");
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (const std::int64_t size = use.output().shape[axis]; size != kUnknown)
      sizes[axis] = use.builder.size(size);
  }
  return reshaped(use[0], use.builder.sizes(sizes));
}

Terms split_rule(const Use& use) {
  const std::int64_t axis = use.attrs().integer("axis");
  Terms sizes = use.sizes("sizes");
  // One may be -1, for what the others leave.
  Term rest = use.dim(0, axis);
  for (const Term& size : sizes) rest = rest - larger(size, 0);
  for (Term& size : sizes) {
    if (!size.known) size = choose(compare("Less", size, 0), rest, size);
    if (size.known == -1) size = rest;
  }
  return use.builder.node("Split", {use[0], use.builder.sizes(sizes)}, {{"axis", axis}},
                          std::vector(sizes.size(), use[0].dtype));
}

/// The block of `x`, which has the shape of operand 0, that the node's attributes describe.
Term block_of(const Use& use, Term x) {
  const Terms begin = use.sizes("begin");
  const Terms size = use.sizes("size");
  const Terms step = use.sizes("step");
  Ints axes;
  Terms starts;
  Terms ends;
  Terms steps;
  for (int axis = 0; axis < use.rank(0); ++axis) {
    if (step[axis].known == 1 && size[axis].known == use.shape(0)[axis]) continue;
    if (step[axis].known.value_or(0) <= 0) {
      // To `Slice`, the position before the first would mean the last.
      x = op("Gather", {x, begin[axis] + count_to(size[axis]) * step[axis]}, {{"axis", axis}});
      continue;
    }
    axes.push_back(axis);
    starts.push_back(begin[axis]);
    ends.push_back(begin[axis] + size[axis] * step[axis]);
    steps.push_back(step[axis]);
  }
  if (axes.empty()) return x;
  Builder& out = use.builder;
  return op("Slice", {x, out.sizes(starts), out.sizes(ends), out.sizes(axes), out.sizes(steps)});
}

/// The scalar that fills operand 0, if it is just that.
std::optional<Term> filling_of(const Use& use) {
  const graph::Node* source = use.graph.producer(use.node.inputs[0]);
  if (source == nullptr || !source->is(graph::names::kBroadcastTo) ||
      use.graph.spec(source->inputs[0]).shape.rank() > 0) {
    return std::nullopt;
  }
  return as(use[0].dtype, use.terms[source->inputs[0]]);
}

Term update_slice_rule(const Use& use) {
  const std::optional<Term> filling = filling_of(use);
  if (filling && use.attrs().ints("step") == Ints(use.rank(0), 1)) {
    Terms widths = use.sizes("begin");
    const Terms size = use.sizes("size");
    for (int axis = 0; axis < use.rank(0); ++axis)
      widths.push_back(use.dim(0, axis) - widths[axis] - size[axis]);
    return op("Pad", {use[1], use.builder.sizes(widths), *filling});
  }
  const auto flat = [](const Term& x) { return op("Reshape", {x, x.builder->sizes(Ints{-1})}); };
  const Term shape = shape_of(use[0]);
  const Term places = block_of(use, reshaped(count_to(op("Size", {use[0]}, {}, int64)), shape));
  return reshaped(op("ScatterElements", {flat(use[0]), flat(places), flat(use[1])}), shape);
}

Term resize_rule(const Use& use) {
  Builder& out = use.builder;
  const Term rows = use.sizes("rows")[0];
  Terms added = {larger(rows - use.dim(0, 0), 0)};
  for (int axis = 1; axis < use.rank(0); ++axis) added.push_back(use.dim(0, axis));
  const Term kept = op("Slice", {use[0], out.sizes(Ints{0}), out.sizes(Terms{rows})});
  return joined({kept, filled(out.sizes(added), 0, kept.dtype)}, 0);
}

Term matmul_rule(const Use& use) {
  const auto side = [&](std::size_t operand, const char* flag) {
    Ints perm = axes_between(0, use.rank(operand));
    if (use.attrs().flag(flag)) std::reverse(perm.end() - 2, perm.end());
    return transposed(use[operand], perm);
  };
  return op("MatMul", {side(0, "transpose_a"), side(1, "transpose_b")});
}

Term range_size_rule(const Use& use) {
  const Term count = is_floating(use[0].dtype) ? op("Ceil", {(use[1] - use[0]) / use[2]})
                                               : 0 - floor_divide(use[0] - use[1], use[2]);
  return larger(count, 0);
}

}  // namespace

Rules shape_rules() {
  const auto unchanged = [](const Use& x) { return x[0]; };
  return {
      {"broadcast_to", [](const Use& x) { return op("Expand", {x[0], x.size_vector("shape")}); }},
      {"concat", [](const Use& x) { return joined(x.operands, x.attrs().integer("axis")); }},
      {"dimension", [](const Use& x) { return x.dim(0, x.attrs().integer("axis")); }},
      {"ensure_shape", unchanged},
      {"keeps_shape", unchanged},
      {"matmul", matmul_rule},
      {"range",
       [](const Use& x) { return x[0] + as(x[0].dtype, count_to(x.sizes("shape")[0])) * x[1]; }},
      {"range_size", range_size_rule},
      {"reshape", reshape_rule},
      {"resize", resize_rule},
      {"shape_witness", [](const Use& x) { return no_rows_of(x[0]); }},
      {"slice", [](const Use& x) { return block_of(x, x[0]); }},
      {"split", split_rule},
      {"transpose", [](const Use& x) { return transposed(x[0], x.attrs().ints("perm")); }},
      {"update_slice", update_slice_rule},
  };
}

}  // namespace tideflow::onnx
