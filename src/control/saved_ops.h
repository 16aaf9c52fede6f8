// The ops that each file of this folder defines, for loaders of graphs.
#pragma once

#include "graph/op.h"

namespace tideflow {

graph::SavedOps branch_ops();
graph::SavedOps carries_ops();
graph::SavedOps hoisting_ops();
graph::SavedOps loop_ops();
graph::SavedOps loop_residuals_ops();
graph::SavedOps recompute_ops();

}  // namespace tideflow
