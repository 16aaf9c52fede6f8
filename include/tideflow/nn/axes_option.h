#pragma once

#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/config.h"

namespace tideflow {

/// Lets `Axes` be a field: an integer for one axis, a list for several, and None for all.
inline Nest to_option(const Axes& value) {
  const std::optional<Ints>& axes = value.list();
  return axes && axes->size() == 1 ? to_option(axes->front()) : to_option(axes);
}

inline void read_option(const Nest& option, Axes& value) {
  std::optional<Ints> axes;
  read_option(option, axes);
  value = axes ? Axes(*axes) : Axes(kAllAxes);
}

}  // namespace tideflow
