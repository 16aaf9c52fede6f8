#include "ops/image_checks.h"

namespace tideflow::image {

void require_one_or_batch(const Tensor& images) {
  if (images.rank() == 3 || images.rank() == 4) return;
  throw ShapeError(fmt::format(
      "needs [height, width, channels] or [batch, height, width, channels], but got {}.",
      images.spec()));
}

void require_channels(const Tensor& images, std::int64_t channels) {
  if (images.rank() > 0 && may_equal(images.shape()[-1], channels)) return;
  throw ShapeError(
      fmt::format("needs a last axis of size {}, but got {}.", channels, images.spec()));
}

void require_pixels(const Dims& size) {
  if (size.size() != 2) throw ValueError("the size must be a height and a width.");
  for (const Dim& pixels : size) {
    if (!pixels.is_known() || pixels.value() > 0) continue;
    throw ValueError(fmt::format("a size must be at least 1, but one is {}.", pixels.value()));
  }
}

}  // namespace tideflow::image
