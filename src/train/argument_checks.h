#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/apply.h"

namespace tideflow {

/// Throws ValueError if the argument was given, and is less than `least`.
inline void require_at_least(std::string_view method, std::string_view argument,
                             std::optional<std::int64_t> value, std::int64_t least = 1) {
  if (!value || *value >= least) return;
  fail<ValueError>(method, "`{}` must be at least {}, but is {}.", argument, least, *value);
}

}  // namespace tideflow
