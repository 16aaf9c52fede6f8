#include <cctype>

#include "core/dispatch.h"
#include "tideflow/core/array.h"

namespace tideflow {
namespace {

// An array of more elements than this shows only the edges of each axis.
constexpr std::int64_t kMostElementsShown = 100;
constexpr std::int64_t kEdgeItems = 3;

template <class T>
std::string element_text(const T& value) {
  return fmt::format("{}", value);
}

std::string element_text(const std::string& bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    if (byte == '"' || byte == '\\') text += '\\';
    text += std::iscntrl(code) != 0 ? fmt::format("\\x{:02x}", code) : std::string(1, byte);
  }
  return text + '"';
}

/// The part of `array` that spans the axes from `axis` on, and is the `index`th such part.
std::string part_text(const Array& array, int axis, std::int64_t index) {
  if (axis == array.shape().rank()) {
    return dispatch(array.dtype(),
                    [&]<class T>() { return element_text(array.values<T>()[index]); });
  }
  const std::int64_t size = array.shape()[axis];
  const bool elide = array.size() > kMostElementsShown && size > 2 * kEdgeItems;
  std::string text = "[";
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) text += ", ";
    if (elide && i == kEdgeItems) {
      text += "..., ";
      i = size - kEdgeItems;
    }
    text += part_text(array, axis + 1, (index * size) + i);
  }
  return text + "]";
}

}  // namespace

std::string to_string(const Array& array) {
  return array.size() == 0 ? "[]" : part_text(array, 0, 0);
}

}  // namespace tideflow
