// What the ops on images share.
#pragma once

#include <cstdint>

#include "ops/definition.h"
#include "tideflow/ops/reductions.h"

namespace tideflow::image {

inline constexpr int kVertical = -3;
inline constexpr int kHorizontal = -2;

inline Axes axes_of_one_image() { return {kVertical, kHorizontal, -1}; }

/// These throw ShapeError.
void require_one_or_batch(const Tensor& images);
void require_channels(const Tensor& images, std::int64_t channels);
/// Throws ValueError unless it is a height and a width of at least 1.
void require_pixels(const Dims& size);

}  // namespace tideflow::image
