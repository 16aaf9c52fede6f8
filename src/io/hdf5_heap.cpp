#include "io/hdf5_heap.h"

#include <cstdint>

#include "io/bytes.h"
#include "tideflow/core/error.h"

namespace tideflow::io {

std::string_view heap_text(std::string_view file, std::string_view reference) {
  // The heap and each of its objects start with a header that ends in their size.
  constexpr std::size_t kHeader = 16;
  constexpr std::size_t kSizeOffset = 8;
  constexpr std::size_t kAlignment = 8;
  const auto length = number_at<std::uint32_t>(reference.data());
  const auto address = number_at<std::uint64_t>(reference.data() + 4);
  const auto number = number_at<std::uint32_t>(reference.data() + 12);
  if (length == 0) return {};
  std::string_view heap = address < file.size() ? file.substr(address) : std::string_view();
  const bool is_heap = heap.size() >= kHeader && heap.starts_with("GCOL");
  heap = heap.substr(0, is_heap ? number_at<std::uint64_t>(heap.data() + kSizeOffset) : 0);
  for (std::size_t at = kHeader; at + kHeader <= heap.size();) {
    const auto size = number_at<std::uint64_t>(heap.data() + at + kSizeOffset);
    if (size > heap.size() - at - kHeader) break;
    if (number_at<std::uint16_t>(heap.data() + at) == number && size == length) {
      return heap.substr(at + kHeader, size);
    }
    at += kHeader + (size + kAlignment - 1) / kAlignment * kAlignment;
  }
  throw ValueError("one of its texts is damaged");
}

}  // namespace tideflow::io
