#pragma once

#include "runtime/plan.h"

namespace tideflow {

/// Plans the regions of a loop or a branch that cannot run as one kernel.
RunNested plan_nested(const graph::Graph& graph, const graph::Node& node,
                      const graph::Device& device);

}  // namespace tideflow
