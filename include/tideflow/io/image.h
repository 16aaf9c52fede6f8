// PNG and JPEG images, as tensors of [height, width, channels].
#pragma once

#include <cstdint>

#include "tideflow/io/file.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::io {

struct DecodeImageOptions {
  /// 1 is grey, 2 grey and alpha, 3 RGB and 4 RGBA. 0 keeps the image's own: a palette gives 3, or
  /// 4 if it has transparency.
  std::int64_t channels = 0;
  /// uint8, or a floating dtype for values in [0, 1], which keep all bits of a 16-bit PNG.
  DType dtype = uint8;

  /// For JPEG: shrinks by 1, 2, 4 or 8 while decoding.
  std::int64_t ratio = 1;
  /// For JPEG: interpolates colour that was stored at a lower resolution.
  bool fancy_upscaling = true;
  /// For JPEG: the slower transform that most other programs use. TensorFlow's default is the fast.
  bool accurate_dct = false;
};

/// Decodes a string scalar that holds a PNG or a JPEG. In a traced function the height and the
/// width are unknown. Throws ValueError if the image is cut, damaged or of another format.
Tensor decode_image(const Tensor& contents, const DecodeImageOptions& options = {});

/// The same for the file that a string scalar names. Throws DataLossError, with the file's name.
Tensor read_image(const Tensor& path, const DecodeImageOptions& options = {});

/// uint8[..., height, width, 1 to 4] as string[...]. `compression` is from 0 to 9, or -1 for the
/// default.
Tensor encode_png(const Tensor& images, std::int64_t compression = -1);

struct EncodeJpegOptions {
  /// From 0 to 100.
  std::int64_t quality = 95;
  bool progressive = false;
  bool optimize_size = false;
  /// Stores colour at half the resolution.
  bool chroma_downsampling = true;
};

/// uint8[..., height, width, 1 or 3] as string[...].
Tensor encode_jpeg(const Tensor& images, const EncodeJpegOptions& options = {});

}  // namespace tideflow::io
