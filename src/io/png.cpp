#include <fmt/core.h>
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstring>
#include <new>
#include <vector>

#include "io/image_codecs.h"
#include "io/stream.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// libpng's state for one image, with its errors turned into exceptions.
class PngSession {
 public:
  enum class Direction : std::uint8_t { reading, writing };

  explicit PngSession(Direction direction) : direction_(direction) {
    const auto create =
        direction == Direction::reading ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
  }
  ~PngSession() {
    if (direction_ == Direction::reading) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;

  /// libpng leaves `calls` by a long jump, so they must hold nothing that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) {
      throw ValueError(fmt::format("the PNG is not valid ({})", message_));
    }
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngSession*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  Direction direction_;
  std::string message_;
};

void take_png_bytes(png_structp png, png_bytep destination, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is cut short");
  std::memcpy(destination, rest.data(), count);
  rest.remove_prefix(count);
}

void append_png_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
}

std::int64_t own_png_channels(png_structp png, png_infop info) {
  if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE) return png_get_channels(png, info);
  return png_get_valid(png, info, PNG_INFO_tRNS) != 0 ? 4 : 3;
}

void convert_png_to(png_structp png, png_infop info, std::int64_t channels, bool is_deep) {
  const bool has_colour = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
  png_set_expand(png);
  if (is_deep) {
    png_set_expand_16(png);
  } else {
    png_set_strip_16(png);
  }
  if (channels % 2 == 0) {
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  } else {
    png_set_strip_alpha(png);
  }
  if (channels >= 3 && !has_colour) png_set_gray_to_rgb(png);
  // The weights of red and green in JPEG's luma, so that both formats give the same grey.
  if (channels < 3 && has_colour) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);
}

}  // namespace

Array png_pixels(std::string_view bytes, std::int64_t channels, bool is_deep) {
  PngSession session(PngSession::Direction::reading);
  png_structp png = session.png;
  png_infop info = session.info;
  std::string_view rest = bytes;
  session.run([&] {
    png_set_read_fn(png, &rest, take_png_bytes);
    png_read_info(png, info);
  });
  const std::int64_t height = png_get_image_height(png, info);
  const std::int64_t width = png_get_image_width(png, info);
  if (height * png_get_rowbytes(png, info) > kMostDeflated * bytes.size()) {
    throw ValueError(fmt::format("the PNG is cut short: its {} bytes cannot hold {} by {} pixels",
                                 bytes.size(), width, height));
  }
  session.run([&] {
    convert_png_to(png, info, channels == 0 ? own_png_channels(png, info) : channels, is_deep);
  });

  Ints sizes = {height, width, png_get_channels(png, info)};
  if (is_deep) sizes.push_back(2);
  Array pixels({sizes, uint8});
  std::vector<png_bytep> rows(height);
  for (std::int64_t y = 0; y < height; ++y) {
    rows[y] = pixels.mutable_values<std::uint8_t>().data() + y * (pixels.size() / height);
  }
  session.run([&] {
    png_read_image(png, rows.data());
    png_read_end(png, nullptr);
  });
  return pixels;
}

std::string png_bytes(const Pixels& pixels, int compression) {
  constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  PngSession session(PngSession::Direction::writing);
  png_structp png = session.png;
  std::string bytes;
  session.run([&] {
    png_set_write_fn(png, &bytes, append_png_bytes, [](png_structp) {});
    png_set_compression_level(png, compression);
    png_set_IHDR(png, session.info, pixels.width, pixels.height, 8,
                 kColourTypes[pixels.channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, session.info);
    for (std::int64_t y = 0; y < pixels.height; ++y) {
      png_write_row(png, pixels.data + y * pixels.width * pixels.channels);
    }
    png_write_end(png, nullptr);
  });
  return bytes;
}

}  // namespace tideflow::io
