// Ops that work along axes.
#include <fmt/core.h>

#include "graph/primitives.h"
#include "interop/onnx_rules.h"

namespace tideflow::onnx {
namespace {

/// Whether `size` is just that of this axis of operand 0.
bool is_own_size(const Use& use, graph::Value size, std::int64_t axis) {
  const graph::Node* source = use.graph.producer(size);
  return source != nullptr && source->op == &graph::kDimension &&
         source->inputs[0] == use.node.inputs[0] && source->attrs.integer("axis") == axis;
}

Term sum_to_rule(const Use& use) {
  const Ints& wanted = use.attrs().ints("shape");
  const std::int64_t extra = use.rank(0) - std::ssize(wanted);
  const Terms sizes = use.sizes("shape");
  Ints summed;
  // The axes that are summed only if their size turns out to be 1.
  Ints open;
  Terms open_sizes;
  std::size_t next_size = 1;
  for (std::int64_t axis = 0; axis < std::ssize(wanted); ++axis) {
    if (wanted[axis] == 1) summed.push_back(axis);
    if (wanted[axis] != graph::kDynamic ||
        is_own_size(use, use.node.inputs[next_size++], axis + extra))
      continue;
    open.push_back(axis);
    open_sizes.push_back(sizes[axis]);
  }
  const Term inner = reduced("ReduceSum", use[0], axes_between(0, extra), false);
  Term sum = reduced("ReduceSum", inner, summed, true);
  if (open.empty()) return sum;
  const Term axes =
      op("Compress", {use.builder.sizes(open), compare("Equal", use.builder.sizes(open_sizes), 1)},
         {{"axis", 0}});
  // The reshape only tells runtimes the rank.
  return reshaped(op("ReduceSum", {sum, axes}, {{"noop_with_empty_axes", 1}}),
                  use.builder.sizes(sizes));
}

Term extreme_rule(const Use& use) {
  const Ints& axes = use.attrs().ints("axes");
  const bool is_max = use.node.is("reduce_max");
  if (use[0].dtype != boolean)
    return reduced(is_max ? "ReduceMax" : "ReduceMin", use[0], axes, true);
  return is_max ? any_along(use[0], axes, true)
                : op("Not", {any_along(op("Not", {use[0]}), axes, true)});
}

Term position_rule(const Use& use) {
  return op(use.node.is("argmax") ? "ArgMax" : "ArgMin",
            {use[0].dtype == boolean ? as(int32, use[0]) : use[0]},
            {{"axis", use.attrs().integer("axis")}, {"keepdims", 0}}, int64);
}

Term cumsum_rule(const Use& use) {
  const graph::Attrs& attrs = use.attrs();
  return op(
      "CumSum", {use[0], use.builder.size(attrs.integer("axis"))},
      {{"exclusive", attrs.flag("exclusive") ? 1 : 0}, {"reverse", attrs.flag("reverse") ? 1 : 0}});
}

/// This opset has no running product, so each element gets a row of its factors.
Term cumprod_rule(const Use& use) {
  const int axis = normalize_axis(use.attrs().integer("axis"), use.rank(0));
  const Term places = count_to(use.dim(0, axis));
  const std::string order = fmt::format("{}{}", use.attrs().flag("reverse") ? "Greater" : "Less",
                                        use.attrs().flag("exclusive") ? "" : "OrEqual");
  const Term is_factor = unsqueezed(compare(order, places, unsqueezed(places, {1})),
                                    axes_between(2, use.rank(0) - axis + 1));
  return reduced("ReduceProd", choose(is_factor, unsqueezed(use[0], {axis}), 1), {axis + 1}, false);
}

/// The score of each label in operand 0, with a last axis of size 1.
Term labelled_scores(const Use& use, const Term& scores) {
  return op("GatherElements", {scores, unsqueezed(use[0], {-1})}, {{"axis", -1}});
}

Terms cross_entropy_rule(const Use& use) {
  const Term surprise = op("Neg", {labelled_scores(use, op("LogSoftmax", {use[1]}))});
  const Term is_label =
      compare("Equal", unsqueezed(as(int64, use[0]), {-1}), count_to(use.dim(1, -1)));
  return {op("Squeeze", {surprise, use.builder.sizes(Ints{-1})}),
          op("Softmax", {use[1]}) - as(use[1].dtype, is_label)};
}

Term in_top_k_rule(const Use& use) {
  const Term is_better = compare("Greater", use[1], labelled_scores(use, use[1]));
  return compare("Less", reduced("ReduceSum", as(int64, is_better), {-1}, false),
                 use.sizes("k")[0]);
}

Term sorted_positions_rule(const Use& use) {
  return use.builder.node("TopK", {use[0], use.size_vector("k")},
                          {{"largest", use.attrs().flag("descending") ? 1 : 0}},
                          {use[0].dtype, int64})[1];
}

}  // namespace

Rules reduction_rules() {
  return {
      {"argmax", position_rule},
      {"argmin", position_rule},
      {"cumprod", cumprod_rule},
      {"cumsum", cumsum_rule},
      {"euclidean_norm",
       [](const Use& x) {
         const Ints& axes = x.attrs().ints("axes");
         return axes.empty() ? op("Abs", {x[0]}) : reduced("ReduceL2", x[0], axes, true);
       }},
      {"in_top_k", in_top_k_rule},
      {"log_softmax", [](const Use& x) { return op("LogSoftmax", {x[0]}); }},
      {"reduce_max", extreme_rule},
      {"reduce_min", extreme_rule},
      {"reduce_prod",
       [](const Use& x) { return reduced("ReduceProd", x[0], {x.attrs().integer("axis")}, true); }},
      {"softmax", [](const Use& x) { return op("Softmax", {x[0]}); }},
      {"sorted_positions", sorted_positions_rule},
      {"sparse_cross_entropy", cross_entropy_rule},
      {"sum_to", sum_to_rule},
  };
}

}  // namespace tideflow::onnx
