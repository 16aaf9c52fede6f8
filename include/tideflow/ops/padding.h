#pragma once

#include <cstdint>
#include <string_view>

namespace tideflow {

/// Where the windows of a convolution or a pooling lie along each spatial axis.
enum class Padding : std::uint8_t {
  /// Wholly inside the input: there are ceil((size - window + 1) / stride).
  valid,
  /// There are ceil(size / stride). The input is padded evenly, with any odd element at the end.
  same,
};

/// "valid" or "same".
std::string_view name_of(Padding padding);
/// The inverse of `name_of`, in upper or lower case. Throws ValueError for any other name.
Padding padding_named(std::string_view name);

}  // namespace tideflow
