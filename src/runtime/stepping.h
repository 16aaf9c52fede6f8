// What loops and branches mean, on counted arrays. This serves those that have effects or sizes
// that depend on data, however their regions are run.
#pragma once

#include <cstddef>
#include <functional>

#include "graph/branch.h"
#include "graph/loop.h"

namespace tideflow {

/// Runs a region. It lets go of the arguments, so that it may update the carries in place.
using RunRegion = std::function<Arrays(Arrays& arguments)>;

/// `inputs` end with the number of steps if the loop's is dynamic.
Arrays step_through(const graph::Loop& loop, Arrays inputs, const RunRegion& run_body);

/// The outputs of a branch, given the results of the arm that ran.
Arrays branch_outputs(const graph::Branch::Arm& arm, const graph::Specs& specs, Arrays results);

}  // namespace tideflow
