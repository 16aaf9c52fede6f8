// Numbers and arrays as the little-endian bytes that files hold.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

#include "tideflow/core/array.h"

namespace tideflow::io {

static_assert(std::endian::native == std::endian::little, "memory is written to files as it is");

/// The view lasts as long as `number`.
template <class T>
  requires std::is_arithmetic_v<T>
std::string_view bytes_of(const T& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// The number whose bytes start here, however they are aligned.
template <class T>
T number_at(const char* bytes) {
  T number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <class T>
T big_endian_at(const char* bytes) {
  std::array<char, sizeof(T)> reversed{};
  std::reverse_copy(bytes, bytes + sizeof(T), reversed.begin());
  return std::bit_cast<T>(reversed);
}

inline std::string_view bytes_of(const Array& array) {
  return {static_cast<const char*>(array.data()), array.spec().bytes()};
}

/// The bytes of an array of the sizes that a header claims, or nothing if they or the axes are too
/// many to be true. Sizes beside a zero must be believable too.
inline std::optional<std::uint64_t> claimed_bytes(const Ints& sizes, std::size_t element_size) {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 56;
  constexpr std::size_t kMostAxes = 254;  // As in TensorFlow.
  if (sizes.size() > kMostAxes) return std::nullopt;
  std::uint64_t bytes = element_size;
  bool is_empty = false;
  for (const std::int64_t size : sizes) {
    if (size == 0) {
      is_empty = true;
    } else if (static_cast<std::uint64_t>(size) > kMost / bytes) {
      return std::nullopt;
    } else {
      bytes *= static_cast<std::uint64_t>(size);
    }
  }
  return is_empty ? 0 : bytes;
}

}  // namespace tideflow::io
