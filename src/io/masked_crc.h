#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "tideflow/io/tfrecord.h"

namespace tideflow::io {

/// The checksum of all of TensorFlow's formats.
inline std::uint32_t masked_crc(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xa282ead8;
}

}  // namespace tideflow::io
