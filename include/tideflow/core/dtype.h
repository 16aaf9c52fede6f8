#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace tideflow {

/// Element types. A `string` element is a `std::string` of bytes, and lives only on the host.
enum class DType : std::uint8_t { float32, float64, int32, int64, uint8, boolean, string };

inline constexpr DType float32 = DType::float32;
inline constexpr DType float64 = DType::float64;
inline constexpr DType int32 = DType::int32;
inline constexpr DType int64 = DType::int64;
inline constexpr DType uint8 = DType::uint8;
inline constexpr DType boolean = DType::boolean;

/// TensorFlow's name for the dtype: "float32", "bool" and so on.
std::string_view name_of(DType dtype);
/// The inverse of `name_of`. Throws DTypeError for any other name.
DType dtype_named(std::string_view name);
std::size_t size_of(DType dtype);

constexpr bool is_floating(DType dtype) { return dtype == float32 || dtype == float64; }
constexpr bool is_integer(DType dtype) {
  return dtype == int32 || dtype == int64 || dtype == uint8;
}
constexpr bool is_numeric(DType dtype) { return is_floating(dtype) || is_integer(dtype); }

/// The dtype whose elements are `T`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return float64;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return int32;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return int64;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return uint8;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else {
    static_assert(std::is_same_v<T, std::string>, "no dtype has elements of this type");
    return DType::string;
  }
}

}  // namespace tideflow
