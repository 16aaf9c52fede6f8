// The kernels of loops and branches whose regions are sealed.
#pragma once

#include "graph/branch.h"
#include "graph/kernel.h"
#include "graph/loop.h"

namespace tideflow {

graph::Kernel bind_loop(const graph::Loop& loop, const graph::Device& device);
graph::Kernel bind_branch(const graph::Branch& branch, const graph::Device& device);

}  // namespace tideflow
