#pragma once

#include <utility>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow::distribute {

/// One value for each replica of this process. As the leaf of a nest it passes through compiled
/// functions, and `Strategy::run` hands each replica its own.
class PerReplica {
 public:
  explicit PerReplica(std::vector<Nest> values) : values_(std::move(values)) {}

  const std::vector<Nest>& values() const { return values_; }

  Nest to_nest() const;
  static bool is_per_replica(const Nest& nest);
  /// Throws DTypeError unless `is_per_replica(nest)`.
  static PerReplica from_nest(const Nest& nest);

 private:
  std::vector<Nest> values_;
};

}  // namespace tideflow::distribute
