// The ranges of numeric options. Each check throws ValueError, leading with `op`, also for NaN.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "runtime/apply.h"

namespace tideflow {

inline void require_count(std::string_view op, std::string_view name, std::int64_t count,
                          std::int64_t least = 1) {
  if (count >= least) return;
  fail<ValueError>(op, "{} must be at least {}, but is {}.", name, least, count);
}

/// For a count that a layer multiplies by another.
inline void require_size(std::string_view op, std::string_view name, std::int64_t size) {
  require_count(op, name, size);
  if (std::in_range<std::int32_t>(size)) return;
  fail<ValueError>(op, "{} must be below 2^31, but is {}.", name, size);
}

inline void require_zero_or_more(std::string_view op, std::string_view name, double value) {
  if (value >= 0) return;
  fail<ValueError>(op, "{} must not be negative, but is {}.", name, value);
}

inline void require_share(std::string_view op, std::string_view name, double share) {
  if (share >= 0 && share <= 1) return;
  fail<ValueError>(op, "{} must lie in [0, 1], but is {}.", name, share);
}

inline void require_rate(std::string_view op, std::string_view name, double rate) {
  if (rate >= 0 && rate < 1) return;
  fail<ValueError>(op, "{} must lie in [0, 1), but is {}.", name, rate);
}

}  // namespace tideflow
