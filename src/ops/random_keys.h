#pragma once

#include "graph/attrs.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The next key of the stream whose state is "variable" or, without that, of whichever stream is
/// current when the graph runs. "seed" is an op's own. A saved graph keeps the recipe.
Tensor take_random_key(const graph::Attrs& recipe);

}  // namespace tideflow
