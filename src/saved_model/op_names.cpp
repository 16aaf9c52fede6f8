#include "saved_model/op_names.h"

#include <unordered_map>

#include "autodiff/saved_ops.h"
#include "control/saved_ops.h"
#include "graph/primitives.h"
#include "ops/saved_ops.h"

namespace tideflow::saved_model {
namespace {

graph::SavedOps primitive_ops() {
  return {{&graph::kConstant, 0},
          {&graph::kDimension, 1},
          {&graph::kReadVariable, 0},
          {&graph::kAssignVariable, 1},
          {&graph::kHostCall, graph::SavedOp::kAnyCount}};
}

std::unordered_map<std::string_view, graph::SavedOp> ops_by_name() {
  std::unordered_map<std::string_view, graph::SavedOp> ops;
  for (const auto family :
       {primitive_ops,    activations_ops,     arithmetic_ops,     blocks_ops,    candidates_ops,
        convolution_ops,  creation_ops,        cumulative_ops,     debugging_ops, detach_ops,
        elementary_ops,   elementwise_ops,     gather_scatter_ops, indexing_ops,  joining_ops,
        linalg_ops,       logic_ops,           logits_ops,         matmul_ops,    pooling_ops,
        random_ops,       reduction_rules_ops, reductions_ops,     rows_ops,      segments_ops,
        shapes_ops,       softmax_ops,         sorting_ops,        special_ops,   statistics_ops,
        trigonometry_ops, custom_gradient_ops, branch_ops,         carries_ops,   hoisting_ops,
        loop_ops,         loop_residuals_ops,  recompute_ops}) {
    for (const graph::SavedOp& saved : family()) ops.emplace(saved.op->name, saved);
  }
  return ops;
}

}  // namespace

const graph::SavedOp* op_named(std::string_view name) {
  static const auto ops = ops_by_name();
  const auto found = ops.find(name);
  return found != ops.end() ? &found->second : nullptr;
}

}  // namespace tideflow::saved_model
