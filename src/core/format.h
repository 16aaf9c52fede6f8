// Lets `fmt::format` print dtypes, shapes and specs.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "tideflow/core/shape.h"

namespace tideflow {

/// "[1, -2, 3]"
std::string to_string(const Ints& values);

inline std::string_view to_string(DType dtype) { return name_of(dtype); }

template <class T>
struct FormatAsString {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }

  template <class Context>
  auto format(const T& value, Context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace tideflow

template <>
struct fmt::formatter<tideflow::DType> : tideflow::FormatAsString<tideflow::DType> {};
template <>
struct fmt::formatter<tideflow::Shape> : tideflow::FormatAsString<tideflow::Shape> {};
template <>
struct fmt::formatter<tideflow::TensorSpec> : tideflow::FormatAsString<tideflow::TensorSpec> {};
