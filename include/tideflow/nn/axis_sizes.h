#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "tideflow/runtime/config.h"

namespace tideflow {

/// An option that has a size for each of some axes: `3` or `{3, 5}`. Where it is left empty, which
/// is None in a config, the layer's default applies.
class AxisSizes : public Ints {
 public:
  AxisSizes() = default;
  AxisSizes(std::int64_t size) : Ints{size} {}
  AxisSizes(std::initializer_list<std::int64_t> sizes) : Ints(sizes) {}
  AxisSizes(Ints sizes) : Ints(std::move(sizes)) {}
};

inline Nest to_option(const AxisSizes& value) {
  return value.empty() ? Nest() : to_option(static_cast<const Ints&>(value));
}

inline void read_option(const Nest& option, AxisSizes& value) {
  value.clear();
  if (!option.is_none()) read_option(option, static_cast<Ints&>(value));
}

}  // namespace tideflow
