#include "io/limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/memory_limit.h"

namespace tideflow::io {

std::size_t largest_record() {
  // No protocol buffer is larger, and a string that grows takes three times its size for a moment.
  constexpr std::size_t kLargestMessage = std::size_t{1} << 31U;
  return std::min(kLargestMessage, memory_limit() / 8);
}

void require_memory_for(const Path& file, std::uint64_t bytes) {
  if (bytes > memory_limit()) throw_out_of_memory(bytes, fmt::format("\"{}\"", file.string()));
}

bool is_too_deep(std::string_view json) {
  std::int64_t depth = 0;
  bool is_in_text = false;
  for (std::size_t i = 0; i < json.size() && depth <= kDeepestJson; ++i) {
    const char c = json[i];
    if (c == '"') is_in_text = !is_in_text;
    if (is_in_text) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return depth > kDeepestJson;
}

}  // namespace tideflow::io
