// The ops that each file of this folder defines, for loaders of graphs.
#pragma once

#include "graph/op.h"

namespace tideflow {

graph::SavedOps custom_gradient_ops();

}  // namespace tideflow
