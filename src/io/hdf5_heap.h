// The heaps in which HDF5 keeps texts of variable length. They have no checksums, and the library
// trusts them, so that one damaged byte can make it crash or hang.
#pragma once

#include <cstddef>
#include <string_view>

namespace tideflow::io {

/// The text's length, the address of its heap and its number there.
inline constexpr std::size_t kHeapReferenceSize = 16;

/// Throws ValueError unless the file has such a text.
std::string_view heap_text(std::string_view file, std::string_view reference);

}  // namespace tideflow::io
