#pragma once

#include "tideflow/runtime/dims.h"

namespace tideflow::v1 {

struct ResizeImagesOptions {
  /// Or else bilinear, which gives float32.
  bool is_nearest = false;
  /// Makes the last row and column those of the input, as the first are.
  bool align_corners = false;
};

/// Maps [..., height, width, channels] to the height and the width in `size`. Unlike
/// `image::resize`, it lines up the pixels' corners and not their centres.
Tensor resize_images(const Tensor& images, const Dims& size,
                     const ResizeImagesOptions& options = {});

}  // namespace tideflow::v1
