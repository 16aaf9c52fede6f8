// An enum as an option, from one array of its names in the order of its values.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>

#include "tideflow/runtime/config.h"

namespace tideflow {

template <class Enum, std::size_t kCount>
Nest enum_option(Enum value, const std::array<const char*, kCount>& names) {
  return to_option(names.at(static_cast<std::size_t>(value)));
}

/// Throws ValueError, listing the names, for any other.
template <class Enum, std::size_t kCount>
Enum read_enum(const Nest& option, const std::array<const char*, kCount>& names) {
  const auto position = [&](auto... each) { return read_choice(option, {each...}); };
  return static_cast<Enum>(std::apply(position, names));
}

}  // namespace tideflow
