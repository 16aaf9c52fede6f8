// The image formats. Each function throws a ValueError that gives only the cause.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tideflow/core/array.h"
#include "tideflow/io/image.h"

namespace tideflow::io {

/// Rows of 8-bit pixels that someone else owns.
struct Pixels {
  const std::uint8_t* data;
  std::int64_t height;
  std::int64_t width;
  std::int64_t channels;
};

/// uint8[height, width, channels], or with `is_deep` the two bytes of a 16-bit sample in a last
/// axis, the high one first.
Array png_pixels(std::string_view bytes, std::int64_t channels, bool is_deep);
std::string png_bytes(const Pixels& pixels, int compression);

/// uint8[height, width, channels].
Array jpeg_pixels(std::string_view bytes, const DecodeImageOptions& options);
std::string jpeg_bytes(const Pixels& pixels, const EncodeJpegOptions& options);

}  // namespace tideflow::io
