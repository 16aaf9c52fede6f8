// Measures of an image [height, width, channels]. A batch gives one for each image.
#pragma once

#include <cstdint>

#include "tideflow/runtime/tensor.h"

namespace tideflow::image {

/// The sum of the absolute differences between neighbouring pixels.
Tensor total_variation(const Tensor& images);

/// The peak signal-to-noise ratio in decibels, for images whose values span `max_value`.
Tensor psnr(const Tensor& a, const Tensor& b, const Tensor& max_value);

struct SimilarityOptions {
  /// Of the Gaussian window.
  std::int64_t filter_size = 11;
  double filter_sigma = 1.5;
  double k1 = 0.01;
  double k2 = 0.03;
};

/// The structural similarity index. Throws ShapeError for images smaller than the window.
Tensor ssim(const Tensor& a, const Tensor& b, const Tensor& max_value,
            const SimilarityOptions& options = {});

}  // namespace tideflow::image
