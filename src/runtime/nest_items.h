#pragma once

#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow {

/// A list or a dict with the keys and the host's type of `container`, around other items.
Nest with_items(const Nest& container, std::vector<Nest> items);

}  // namespace tideflow
