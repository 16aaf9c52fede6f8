#include "ops/text_pattern.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/dispatch.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

std::string in_quotes(std::string_view text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string escaped = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (const std::size_t special = kSpecial.find(c); special != std::string_view::npos) {
      escaped.append({'\\', kLetters[special]});
    } else if (code < ' ' || code == 0x7F) {
      escaped += fmt::format("\\{:03o}", code);
    } else {
      escaped += c;
    }
  }
  return escaped + '"';
}

/// A float has few digits if they give it back exactly, and otherwise all.
template <class T>
std::string element_text(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return in_quotes(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    if (value != value) return "nan";
    std::string brief = fmt::format("{:.{}g}", value, std::numeric_limits<T>::digits10);
    T parsed{};
    fast_float::from_chars(brief.data(), brief.data() + brief.size(), parsed);
    if (parsed == value) return brief;
    return fmt::format("{:.{}g}", value, std::numeric_limits<T>::max_digits10);
  } else {
    return std::to_string(value);
  }
}

/// The part of `array` that is the `position`-th among those that the axes before `axis` select.
std::string block_text(const Array& array, int axis, std::int64_t position, std::int64_t ends) {
  const int rank = array.shape().rank();
  std::string text;
  if (axis == rank) {
    dispatch(array.dtype(), [&]<class T>() { text = element_text(array.values<T>()[position]); });
    return text;
  }
  const std::string gap =
      axis == rank - 1 ? " " : std::string(rank - axis - 1, '\n') + std::string(axis + 1, ' ');
  const std::int64_t size = array.shape()[axis];
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) text += gap;
    if (i == ends && size - ends > ends) {
      text += "...";
      i = size - ends - 1;
    } else {
      text += block_text(array, axis + 1, position * size + i, ends);
    }
  }
  return '[' + text + ']';
}

}  // namespace

TextPattern::TextPattern(std::string pattern, std::size_t count, FormatOptions options)
    : pattern_(std::move(pattern)), options_(std::move(options)) {
  const std::string& placeholder = options_.placeholder;
  if (placeholder.empty()) throw ValueError("the placeholder cannot be empty.");
  std::size_t start = 0;
  for (std::size_t end = pattern_.find(placeholder); end != std::string::npos;
       end = pattern_.find(placeholder, start)) {
    pieces_.push_back(pattern_.substr(start, end - start));
    start = end + placeholder.size();
  }
  if (pieces_.size() != count) {
    throw ValueError(fmt::format("\"{}\" has {} placeholders, but there are {} tensors.", pattern_,
                                 pieces_.size(), count));
  }
  pieces_.push_back(pattern_.substr(start));
}

std::string TextPattern::filled_with(std::span<const Array> arrays) const {
  std::string text = pieces_[0];
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    text += block_text(arrays[i], 0, 0, options_.summarize) + pieces_[i + 1];
  }
  return text;
}

graph::Attrs TextPattern::recipe() const {
  return {{"pattern", pattern_},
          {"summarize", options_.summarize},
          {"placeholder", options_.placeholder}};
}

}  // namespace tideflow
