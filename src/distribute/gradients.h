#pragma once

#include "tideflow/runtime/variable.h"

namespace tideflow::distribute {

/// The sums of the replicas' gradients, each of which has the spec of its variable.
Tensors summed_gradients(Tensors gradients, const Variables& variables);

}  // namespace tideflow::distribute
