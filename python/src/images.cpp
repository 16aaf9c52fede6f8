#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "files.h"
#include "tideflow/core/error.h"
#include "tideflow/io/image.h"

namespace tideflow::python {
namespace {

Tensor decode_jpeg(const Tensor& contents, std::int64_t channels, std::int64_t ratio,
                   bool fancy_upscaling, bool try_recover_truncated, double acceptable_fraction,
                   const std::string& dct_method) {
  require_default(!try_recover_truncated, "try_recover_truncated");
  require_default(acceptable_fraction == 1, "acceptable_fraction");
  const bool is_accurate = dct_method == "INTEGER_ACCURATE";
  if (!is_accurate && !dct_method.empty() && dct_method != "INTEGER_FAST") {
    throw ValueError(R"(`dct_method` must be "", "INTEGER_FAST" or "INTEGER_ACCURATE".)");
  }
  return io::decode_image(contents, {.channels = channels,
                                     .ratio = ratio,
                                     .fancy_upscaling = fancy_upscaling,
                                     .accurate_dct = is_accurate});
}

Tensor encode_jpeg(const Tensor& image, const std::string& format, std::int64_t quality,
                   bool progressive, bool optimize_size, bool chroma_downsampling) {
  const std::int64_t channels = image.rank() == 0 ? kUnknown : image.shape()[-1];
  const bool fits = format.empty() || (format == "grayscale" && channels != 3) ||
                    (format == "rgb" && channels != 1);
  if (!fits) throw ValueError(R"(`format` must be "", or "grayscale" or "rgb" as the image is.)");
  return io::encode_jpeg(image.adapted_to(uint8), {.quality = quality,
                                                   .progressive = progressive,
                                                   .optimize_size = optimize_size,
                                                   .chroma_downsampling = chroma_downsampling});
}

}  // namespace

void bind_images(nb::module_& m) {
  m.def(
      "decode_image",
      [](Like<Tensor> contents, Like<OptionalInt> channels, Like<DType> dtype,
         const OptionalName& name, bool /*expand_animations*/) {
        const Tensor bytes = *contents;
        const io::DecodeImageOptions options{.channels = (*channels).value_or(0), .dtype = *dtype};
        const OpCall call(name);
        return io::decode_image(bytes, options);
      },
      "contents"_a, "channels"_a = nb::none(), "dtype"_a = "uint8", "name"_a = nb::none(),
      "expand_animations"_a = true,
      "A PNG or a JPEG as [height, width, channels]. A floating `dtype` gives values in [0, 1].");
  def_op(
      m, "decode_png",
      +[](const Tensor& contents, std::int64_t channels, DType dtype) {
        return io::decode_image(contents, {.channels = channels, .dtype = dtype});
      },
      "A PNG as [height, width, channels]. 0 channels keeps the image's own.", "contents"_a,
      "channels"_a = 0, "dtype"_a = "uint8");
  def_op(m, "decode_jpeg", decode_jpeg, "A JPEG as uint8[height, width, channels].", "contents"_a,
         "channels"_a = 0, "ratio"_a = 1, "fancy_upscaling"_a = true,
         "try_recover_truncated"_a = false, "acceptable_fraction"_a = 1, "dct_method"_a = "");
  def_op(
      m, "read_image",
      +[](const PathTensor& path, std::int64_t channels, DType dtype) {
        return io::read_image(path.name, {.channels = channels, .dtype = dtype});
      },
      "Reads and decodes a PNG or a JPEG. Its errors name the file.", "filename"_a,
      "channels"_a = 0, "dtype"_a = "uint8");
  def_op(
      m, "encode_png",
      +[](const Tensor& image, std::int64_t compression) {
        return io::encode_png(image.adapted_to(uint8), compression);
      },
      "uint8[..., height, width, channels] as PNG.", "image"_a, "compression"_a = -1);
  def_op(m, "encode_jpeg", encode_jpeg, "uint8[..., height, width, 1 or 3] as JPEG.", "image"_a,
         "format"_a = "", "quality"_a = 95, "progressive"_a = false, "optimize_size"_a = false,
         "chroma_downsampling"_a = true);
}

}  // namespace tideflow::python
