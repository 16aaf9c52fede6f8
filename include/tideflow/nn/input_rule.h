#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tideflow/core/shape.h"

namespace tideflow {

/// What a layer demands of one input: Keras's `InputSpec`. An unknown size meets any demand.
struct InputRule {
  std::optional<DType> dtype{};
  /// With the batch. `kUnknown` allows any size.
  std::optional<Shape> shape{};
  std::optional<std::int64_t> ndim{};
  std::optional<std::int64_t> max_ndim{};
  std::optional<std::int64_t> min_ndim{};
  /// Sizes by axis. A negative axis counts from the end.
  std::map<std::int64_t, std::int64_t> axes{};
  /// Whether the input may have, or lack, a last axis of size 1.
  bool allow_last_axis_squeeze = false;
  /// Finds the input in a dict.
  std::string name{};
  /// Whether the input may be None.
  bool optional = false;
};

}  // namespace tideflow
