#pragma once

#include "graph/graph.h"

namespace tideflow::saved_model {

/// Checks what a shape rule takes for granted, because a trace could not get it wrong: the number
/// of inputs, the dynamic sizes, and how regions fit their node. Throws ValueError.
void check_use(const graph::SavedOp& saved, const graph::Specs& inputs, const graph::Attrs& attrs);

}  // namespace tideflow::saved_model
