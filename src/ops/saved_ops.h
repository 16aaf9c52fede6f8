// The ops that each file of this folder defines, for loaders of graphs.
#pragma once

#include "graph/op.h"

namespace tideflow {

graph::SavedOps activations_ops();
graph::SavedOps arithmetic_ops();
graph::SavedOps blocks_ops();
graph::SavedOps candidates_ops();
graph::SavedOps convolution_ops();
graph::SavedOps creation_ops();
graph::SavedOps cumulative_ops();
graph::SavedOps debugging_ops();
graph::SavedOps detach_ops();
graph::SavedOps elementary_ops();
graph::SavedOps elementwise_ops();
graph::SavedOps gather_scatter_ops();
graph::SavedOps indexing_ops();
graph::SavedOps joining_ops();
graph::SavedOps linalg_ops();
graph::SavedOps logic_ops();
graph::SavedOps logits_ops();
graph::SavedOps matmul_ops();
graph::SavedOps pooling_ops();
graph::SavedOps random_ops();
graph::SavedOps reduction_rules_ops();
graph::SavedOps reductions_ops();
graph::SavedOps rows_ops();
graph::SavedOps segments_ops();
graph::SavedOps shapes_ops();
graph::SavedOps softmax_ops();
graph::SavedOps sorting_ops();
graph::SavedOps special_ops();
graph::SavedOps statistics_ops();
graph::SavedOps trigonometry_ops();

}  // namespace tideflow
