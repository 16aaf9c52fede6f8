// The elements of one tensor in a TensorFlow checkpoint. Readers throw a ValueError that gives only
// the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tideflow/core/array.h"

namespace tideflow::io {

struct BundleType {
  /// In types.proto.
  std::int64_t number;
  std::string_view name;
  /// What the elements become, if they can be read.
  std::optional<DType> dtype{};
  /// NumPy's letter for a number's kind, and the bytes of one.
  char kind = 0;
  std::size_t size = 1;
};

const BundleType& bundle_type(std::int64_t number);

/// Verifies the bytes and decodes them. The type must have a dtype.
Array decode_bundle_elements(const BundleType& type, const Ints& sizes, std::string bytes,
                             std::uint32_t checksum);

}  // namespace tideflow::io
