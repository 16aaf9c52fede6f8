// Between one nest for each replica, and one nest whose leaves are `PerReplica`.
#pragma once

#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow::distribute {

bool holds_per_replica(const Nest& nest);
/// Any other leaf goes to all.
std::vector<Nest> parts_for_replicas(const Nest& nest, int replicas);
/// The inverse. A static value that all have in common stays as it is.
Nest as_per_replica(const std::vector<Nest>& parts);

/// The first tensor that is no scalar, if there is one.
Tensor first_with_rows(const Nest& nest);

}  // namespace tideflow::distribute
