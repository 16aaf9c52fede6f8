// Turning, cutting and framing an image [height, width, channels], or a batch of them. Another rank
// throws ShapeError.
#pragma once

#include <cstdint>

#include "tideflow/ops/images.h"
#include "tideflow/ops/padding.h"

namespace tideflow::image {

/// Swaps height and width.
Tensor swap_sides(const Tensor& images);
/// Turns anticlockwise by this many quarters. If the graph computes that, the sides of the result
/// are unknown unless they are equal.
Tensor rot90(const Tensor& images, const Dim& quarters = 1);

/// The block of this size whose top left corner is there. Throws unless it lies inside.
Tensor crop_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left,
                            const Dim& height, const Dim& width);
/// Zeros of this size with the image's top left corner there. Throws unless the image fits.
Tensor pad_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left, const Dim& height,
                           const Dim& width);
/// The middle, with this share of each side. Throws ValueError unless it lies in (0, 1].
Tensor central_crop(const Tensor& images, double fraction);
/// Resizes in proportion, and frames the result with zeros.
Tensor resize_with_pad(const Tensor& images, const Dim& height, const Dim& width,
                       ResizeMethod method = ResizeMethod::bilinear);

/// Each has a height and a width.
struct PatchOptions {
  Ints sizes;
  Ints strides{1, 1};
  /// The step between the pixels of a patch.
  Ints rates{1, 1};
  Padding padding = Padding::valid;
};

/// Maps a batch to [batch, rows, columns, the pixels of one patch, flattened].
Tensor extract_patches(const Tensor& images, const PatchOptions& options);

}  // namespace tideflow::image
