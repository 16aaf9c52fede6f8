#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

// Each of these needs what is included above it.
#include <jpeglib.h>

#include <jerror.h>

#include "io/image_codecs.h"
#include "io/stream.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// libjpeg's state for one image, with its errors turned into exceptions.
template <class State>
class JpegSession {
 public:
  JpegSession() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  ~JpegSession() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;

  /// libjpeg leaves `calls` by a long jump, so they must hold nothing that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (setjmp(exit_) != 0) {
      if (errors_.msg_code == JWRN_JPEG_EOF) throw ValueError("the JPEG is cut short");
      throw ValueError(fmt::format("the JPEG is not valid ({})", message_.data()));
    }
    calls();
  }

  State state{};

 private:
  static void on_error(j_common_ptr common) {
    auto& session = *static_cast<JpegSession*>(common->client_data);
    common->err->format_message(common, session.message_.data());
    std::longjmp(session.exit_, 1);
  }
  /// After these warnings libjpeg would make up the pixels that it lacks.
  static void on_message(j_common_ptr common, int /*level*/) {
    const int code = common->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      on_error(common);
    }
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf exit_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// Collects what libjpeg writes.
struct JpegOutput : jpeg_destination_mgr {
  JpegOutput() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr state) { grow(state); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr) {};
  }
  static ::boolean grow(j_compress_ptr state) {
    auto& output = *static_cast<JpegOutput*>(state->dest);
    const std::size_t used = output.bytes.size();
    output.bytes.resize(used + kChunkSize);
    output.next_output_byte = reinterpret_cast<JOCTET*>(output.bytes.data() + used);
    output.free_in_buffer = kChunkSize;
    return TRUE;
  }

  std::string bytes;
};

/// One row, from the channels that libjpeg gives to those that the caller wants.
void convert_jpeg_row(const jpeg_decompress_struct& state, const JSAMPLE* from, std::uint8_t* to,
                      std::int64_t channels) {
  const std::int64_t colours = channels < 3 ? 1 : 3;
  for (JDIMENSION x = 0; x < state.output_width; ++x) {
    if (state.out_color_space == JCS_CMYK) {
      // Adobe's programs store each ink inverted.
      const auto light = [&](int ink) {
        return state.saw_Adobe_marker ? from[ink] : 255 - from[ink];
      };
      const auto colour = [&](int ink) { return light(ink) * light(3) / 255; };
      if (colours == 1) {
        to[0] = (299 * colour(0) + 587 * colour(1) + 114 * colour(2) + 500) / 1000;
      } else {
        for (int ink = 0; ink < 3; ++ink) to[ink] = colour(ink);
      }
    } else {
      std::copy_n(from, colours, to);
    }
    if (channels > colours) to[colours] = 255;
    from += state.output_components;
    to += channels;
  }
}

}  // namespace

Array jpeg_pixels(std::string_view bytes, const DecodeImageOptions& options) {
  JpegSession<jpeg_decompress_struct> session;
  jpeg_decompress_struct& state = session.state;
  session.run([&] {
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&state, TRUE);
  });
  // A block of 8 by 8 pixels takes at least a bit.
  constexpr std::uint64_t kMostPixelsInAByte = 512;
  if (std::uint64_t{state.image_width} * state.image_height > kMostPixelsInAByte * bytes.size()) {
    throw ValueError(fmt::format("the JPEG is cut short: its {} bytes cannot hold {} by {} pixels",
                                 bytes.size(), state.image_width, state.image_height));
  }

  const std::int64_t own_channels = state.num_components == 1 ? 1 : 3;
  const std::int64_t channels = options.channels == 0 ? own_channels : options.channels;
  if (state.out_color_space != JCS_CMYK) {
    state.out_color_space = channels < 3 ? JCS_GRAYSCALE : JCS_RGB;
  }
  state.scale_num = 1;
  state.scale_denom = options.ratio;
  state.do_fancy_upsampling = options.fancy_upscaling ? TRUE : FALSE;
  state.dct_method = options.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
  session.run([&] { jpeg_start_decompress(&state); });

  const std::int64_t width = state.output_width;
  Array pixels({{state.output_height, width, channels}, uint8});
  std::uint8_t* const first = pixels.mutable_values<std::uint8_t>().data();
  const bool is_direct = state.output_components == channels && state.out_color_space != JCS_CMYK;
  std::vector<JSAMPLE> scratch(width * state.output_components);
  session.run([&] {
    while (state.output_scanline < state.output_height) {
      std::uint8_t* const row = first + state.output_scanline * width * channels;
      JSAMPROW target = is_direct ? row : scratch.data();
      jpeg_read_scanlines(&state, &target, 1);
      if (!is_direct) convert_jpeg_row(state, target, row, channels);
    }
  });
  return pixels;
}

std::string jpeg_bytes(const Pixels& pixels, const EncodeJpegOptions& options) {
  JpegOutput output;
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& state = session.state;
  session.run([&] {
    jpeg_create_compress(&state);
    state.dest = &output;
    state.image_width = pixels.width;
    state.image_height = pixels.height;
    state.input_components = static_cast<int>(pixels.channels);
    state.in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, static_cast<int>(options.quality), TRUE);
    state.optimize_coding = options.optimize_size ? TRUE : FALSE;
    if (options.progressive) jpeg_simple_progression(&state);
    if (!options.chroma_downsampling) {
      state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&state, TRUE);
    for (std::int64_t y = 0; y < pixels.height; ++y) {
      auto* row = const_cast<JSAMPLE*>(pixels.data + y * pixels.width * pixels.channels);
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
  output.bytes.resize(output.bytes.size() - output.free_in_buffer);
  return std::move(output.bytes);
}

}  // namespace tideflow::io
