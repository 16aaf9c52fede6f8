// The element types of other programs' files, and what they become here.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tideflow/core/array.h"

namespace tideflow::io {

struct StoredType {
  /// As NumPy spells it.
  std::string_view name;
  /// Nothing if Tideflow has no dtype that is wide enough.
  std::optional<DType> dtype{};
  /// NumPy's letter for a number's kind, and the bytes of one.
  char kind = 0;
  std::size_t size = 1;
};

/// It views `name`.
StoredType stored_type(std::string_view name);

/// From little-endian bytes in row-major order. The type must have a `kind`. Throws a ValueError
/// that gives only the cause.
Array decode_stored_numbers(const StoredType& type, const Ints& sizes, std::string bytes);

}  // namespace tideflow::io
