// Views of a buffer that kernels which work along one axis share.
#pragma once

#include <cstdint>

#include "core/format.h"
#include "tideflow/core/error.h"
#include "tideflow/core/shape.h"

namespace tideflow::cpu {

/// A buffer seen as [outer, length, inner]: lines of `length` elements that lie `inner` apart.
struct Lines {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;

  std::int64_t size() const { return outer * length * inner; }
};

inline Lines lines_along(const Shape& shape, std::int64_t axis) {
  if (shape.size() == 0) return {.outer = 0, .length = shape[axis]};
  const int along = normalize_axis(axis, shape.rank());
  Lines lines{.length = shape[along]};
  for (int i = 0; i < along; ++i) lines.outer *= shape[i];
  for (int i = along + 1; i < shape.rank(); ++i) lines.inner *= shape[i];
  return lines;
}

/// Class numbers of any integer dtype.
class Labels {
 public:
  Labels(const void* data, DType dtype) : data_(data), dtype_(dtype) {}

  std::int64_t operator[](std::int64_t i) const {
    if (dtype_ == int32) return static_cast<const std::int32_t*>(data_)[i];
    if (dtype_ == int64) return static_cast<const std::int64_t*>(data_)[i];
    return static_cast<const std::uint8_t*>(data_)[i];
  }

  /// Throws IndexError unless the first `count` lie in [0, classes).
  void check(std::int64_t count, std::int64_t classes) const {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t label = (*this)[i];
      if (label >= 0 && label < classes) continue;
      throw IndexError(
          fmt::format("label {} at position {} is outside [0, {}). Number the classes from 0, "
                      "and give each its own column.",
                      label, i, classes));
    }
  }

 private:
  const void* data_;
  DType dtype_;
};

}  // namespace tideflow::cpu
