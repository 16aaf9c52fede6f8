#include "tideflow/io/image.h"

#include <functional>

#include "core/dispatch.h"
#include "io/bytes.h"
#include "io/host_op.h"
#include "io/image_codecs.h"
#include "io/stream.h"

namespace tideflow::io {
namespace {

/// Samples of one or two bytes as fractions of the largest.
template <class Sample>
Array as_fractions(const Array& pixels, DType dtype) {
  const Shape& shape = pixels.shape();
  Array result({{shape[0], shape[1], shape[2]}, dtype});
  dispatch_floating(dtype, [&]<class T>() {
    const char* next = bytes_of(pixels).data();
    for (T& value : result.mutable_values<T>()) {
      value = static_cast<T>(big_endian_at<Sample>(next)) / static_cast<Sample>(-1);
      next += sizeof(Sample);
    }
  });
  return result;
}

/// The bytes say which format they are, because the names of files often lie.
Array decode_pixels(std::string_view bytes, const DecodeImageOptions& options) {
  const bool wants_fractions = is_floating(options.dtype);
  if (bytes.starts_with("\x89PNG")) {
    const Array pixels = png_pixels(bytes, options.channels, wants_fractions);
    return wants_fractions ? as_fractions<std::uint16_t>(pixels, options.dtype) : pixels;
  }
  if (bytes.starts_with("\xff\xd8\xff")) {
    const Array pixels = jpeg_pixels(bytes, options);
    return wants_fractions ? as_fractions<std::uint8_t>(pixels, options.dtype) : pixels;
  }
  const std::string_view known = bytes.empty() ? "it is empty" : describe_signature(bytes);
  throw ValueError(
      fmt::format("it is neither a PNG nor a JPEG{}{}", known.empty() ? "" : ": ", known));
}

TensorSpec decoded_image_spec(std::string_view op, const DecodeImageOptions& options) {
  if (options.channels < 0 || options.channels > 4) {
    fail<ValueError>(op, "`channels` must lie in [0, 4], but is {}.", options.channels);
  }
  if (options.dtype != uint8 && !is_floating(options.dtype)) {
    fail<DTypeError>(op, "`dtype` must be uint8, float32 or float64, but is {}.", options.dtype);
  }
  if (options.ratio != 1 && options.ratio != 2 && options.ratio != 4 && options.ratio != 8) {
    fail<ValueError>(op, "`ratio` must be 1, 2, 4 or 8, but is {}.", options.ratio);
  }
  return {{kUnknown, kUnknown, options.channels == 0 ? kUnknown : options.channels}, options.dtype};
}

Tensor encode_each_image(std::string_view op, const Tensor& images,
                         const std::function<std::string(const Pixels&)>& encode) {
  if (images.dtype() != uint8) {
    fail<DTypeError>(op, "the image must be uint8, but is {}. Scale it to [0, 255] and cast it.",
                     images.spec());
  }
  if (images.rank() < 3) {
    fail<ShapeError>(op, "the image must be [height, width, channels], but is {}.", images.spec());
  }
  const auto result_for = [](const Shape& shape) {
    return TensorSpec{Ints(shape.begin(), shape.end() - 3), DType::string};
  };
  return host_op(op, {result_for(images.shape())}, {images}, [=](const Arrays& arguments) {
    const Shape& shape = arguments[0].shape();
    Pixels pixels{arguments[0].values<std::uint8_t>().data(), shape[-3], shape[-2], shape[-1]};
    if (pixels.height == 0 || pixels.width == 0) {
      throw ShapeError(fmt::format("an image of the shape {} has no pixels.", shape));
    }
    Array result(result_for(shape));
    for (std::string& bytes : result.mutable_values<std::string>()) {
      bytes = encode(pixels);
      pixels.data += pixels.height * pixels.width * pixels.channels;
    }
    return Arrays{result};
  })[0];
}

}  // namespace

Tensor decode_image(const Tensor& contents, const DecodeImageOptions& options) {
  constexpr std::string_view kOp = "decode_image";
  require_one_string(kOp, "contents", contents);
  const graph::Attrs recipe{{"channels", options.channels},
                            {"dtype", options.dtype},
                            {"ratio", options.ratio},
                            {"fancy_upscaling", options.fancy_upscaling},
                            {"accurate_dct", options.accurate_dct}};
  return host_op(
      kOp, {decoded_image_spec(kOp, options)}, {contents},
      [=](const Arrays& arguments) {
        try {
          return Arrays{decode_pixels(only_string(arguments[0]), options)};
        } catch (const ValueError& error) {
          throw ValueError(fmt::format("{}.", error.what()));
        }
      },
      recipe)[0];
}

Tensor read_image(const Tensor& path, const DecodeImageOptions& options) {
  constexpr std::string_view kOp = "read_image";
  require_one_string(kOp, "path", path);
  return host_op(kOp, {decoded_image_spec(kOp, options)}, {path}, [=](const Arrays& arguments) {
    const std::string& name = only_string(arguments[0]);
    try {
      return Arrays{decode_pixels(read_file(Path(name)), options)};
    } catch (const ValueError& error) {
      throw DataLossError(fmt::format("Cannot read \"{}\" as an image: {}.", name, error.what()));
    }
  })[0];
}

Tensor encode_png(const Tensor& images, std::int64_t compression) {
  if (compression < -1 || compression > 9) {
    fail<ValueError>("encode_png", "`compression` must lie in [-1, 9], but is {}.", compression);
  }
  return encode_each_image("encode_png", images, [=](const Pixels& pixels) {
    if (pixels.channels < 1 || pixels.channels > 4) {
      throw ShapeError(fmt::format("a PNG has 1 to 4 channels, not {}.", pixels.channels));
    }
    return png_bytes(pixels, static_cast<int>(compression));
  });
}

Tensor encode_jpeg(const Tensor& images, const EncodeJpegOptions& options) {
  if (options.quality < 0 || options.quality > 100) {
    fail<ValueError>("encode_jpeg", "`quality` must lie in [0, 100], but is {}.", options.quality);
  }
  return encode_each_image("encode_jpeg", images, [=](const Pixels& pixels) {
    if (pixels.channels != 1 && pixels.channels != 3) {
      throw ShapeError(fmt::format("a JPEG has 1 or 3 channels, not {}.", pixels.channels));
    }
    return jpeg_bytes(pixels, options);
  });
}

}  // namespace tideflow::io
