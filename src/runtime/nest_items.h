#pragma once

#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow {

inline bool is_container(const Nest& nest) {
  return nest.kind() == Nest::Kind::list || nest.kind() == Nest::Kind::dict;
}

/// A list or a dict with the keys and the host's type of `container`, around other items.
Nest with_items(const Nest& container, std::vector<Nest> items);

}  // namespace tideflow
