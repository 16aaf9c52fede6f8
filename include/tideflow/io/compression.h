#pragma once

#include <cstdint>
#include <string_view>

namespace tideflow::io {

/// How a whole file is packed.
enum class Compression : std::uint8_t { none, gzip, zlib };

/// From TensorFlow's names: "", "GZIP" and "ZLIB". Throws ValueError for any other.
Compression compression_named(std::string_view name);

}  // namespace tideflow::io
