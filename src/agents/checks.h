// Refusing options that are out of range.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "runtime/apply.h"

namespace tideflow::agents {

inline void require_at_least(std::string_view who, std::string_view name, std::int64_t value,
                             std::int64_t least = 1) {
  if (value >= least) return;
  fail<ValueError>(who, "`{}` must be at least {}, but is {}.", name, least, value);
}

/// Finite, and in [0, most].
inline void require_up_to(std::string_view who, std::string_view name, double value,
                          double most = INFINITY) {
  if (std::isfinite(value) && value >= 0 && value <= most) return;
  fail<ValueError>(who, "`{}` must lie in [0, {}{}, but is {}.", name, most,
                   std::isfinite(most) ? ']' : ')', value);
}

inline void require_positive(std::string_view who, std::string_view name, double value,
                             double most = INFINITY) {
  if (value == 0) fail<ValueError>(who, "`{}` must be above 0.", name);
  require_up_to(who, name, value, most);
}

}  // namespace tideflow::agents
