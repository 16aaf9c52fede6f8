// Ops on an image [height, width, channels] or on a batch of them. Another rank throws ShapeError.
#pragma once

#include <cstdint>

#include "tideflow/ops/random.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::image {

enum class ResizeMethod : std::uint8_t { bilinear, nearest };

struct ResizeOptions {
  ResizeMethod method = ResizeMethod::bilinear;
  /// Gives the largest image of the same proportions that fits into the size.
  bool preserve_aspect_ratio = false;
};

/// Samples the images at the centres of `size`, {height, width}, pixels. `nearest` keeps the dtype;
/// `bilinear` turns integers into float32, without scaling them. Throws ValueError for a size
/// below 1.
Tensor resize(const Tensor& images, const Dims& size, const ResizeOptions& options = {});

/// Along each axis, keeps the middle or adds zeros on both sides. An odd pixel is at the end.
Tensor resize_with_crop_or_pad(const Tensor& images, const Dim& height, const Dim& width);

Tensor flip_left_right(const Tensor& images);
Tensor flip_up_down(const Tensor& images);
/// Each image of a batch is flipped with probability 1/2, whatever happens to the others.
Tensor random_flip_left_right(const Tensor& images, const RandomSource& source = {});
Tensor random_flip_up_down(const Tensor& images, const RandomSource& source = {});

/// A block of the shape `size`, from a uniformly drawn place in `value`, which has any rank. Throws
/// unless it fits.
Tensor random_crop(const Tensor& value, const Dims& size, const RandomSource& source = {});

/// Converts and rescales a tensor of any rank: floats span [0, 1], and integers reach from 0 to
/// their largest value. What lies beyond an integer's range saturates.
Tensor convert_image_dtype(const Tensor& images, DType dtype);

/// Between a last axis of size 3 and one of size 1, at any rank. The dtype stays.
Tensor rgb_to_grayscale(const Tensor& images);
Tensor grayscale_to_rgb(const Tensor& images);

}  // namespace tideflow::image
