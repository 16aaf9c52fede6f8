// The elements of one tensor in a TensorFlow checkpoint. Readers throw a ValueError that gives only
// the cause.
#pragma once

#include <cstdint>
#include <string>

#include "io/stored_numbers.h"

namespace tideflow::io {

/// By its number in types.proto.
StoredType bundle_type(std::int64_t number);

/// Verifies the bytes and decodes them. The type must have a dtype.
Array decode_bundle_elements(const StoredType& type, const Ints& sizes, std::string bytes,
                             std::uint32_t checksum);

}  // namespace tideflow::io
