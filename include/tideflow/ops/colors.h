// Changing the colours of an image [height, width, channels], or of a batch. Integer images are
// taken to [0, 1] and back, as by `convert_image_dtype`. Floats are not clipped.
#pragma once

#include "tideflow/ops/random.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::image {

/// Adds `delta`.
Tensor adjust_brightness(const Tensor& images, const Tensor& delta);
/// Scales each pixel's distance from the mean of its channel.
Tensor adjust_contrast(const Tensor& images, const Tensor& factor);
/// gain * images ^ gamma
Tensor adjust_gamma(const Tensor& images, const Tensor& gamma, const Tensor& gain = 1);
/// These two take RGB. The hue turns full circle at a `delta` of 1.
Tensor adjust_saturation(const Tensor& images, const Tensor& factor);
Tensor adjust_hue(const Tensor& images, const Tensor& delta);

/// These adjust a whole batch by one uniform draw of up to `max_delta` either way. They throw
/// ValueError if that is negative.
Tensor random_brightness(const Tensor& images, double max_delta, const RandomSource& source = {});
Tensor random_hue(const Tensor& images, double max_delta, const RandomSource& source = {});
Tensor stateless_random_brightness(const Tensor& images, double max_delta, const Tensor& key);
Tensor stateless_random_hue(const Tensor& images, double max_delta, const Tensor& key);

/// The same for a factor between the bounds. They throw ValueError unless 0 <= lower < upper.
Tensor random_contrast(const Tensor& images, double lower, double upper,
                       const RandomSource& source = {});
Tensor random_saturation(const Tensor& images, double lower, double upper,
                         const RandomSource& source = {});
Tensor stateless_random_contrast(const Tensor& images, double lower, double upper,
                                 const Tensor& key);
Tensor stateless_random_saturation(const Tensor& images, double lower, double upper,
                                   const Tensor& key);

/// Between floats in [0, 1], in a last axis of size 3.
Tensor rgb_to_hsv(const Tensor& images);
Tensor hsv_to_rgb(const Tensor& images);

/// Gives each image mean 0 and variance 1, as float32, and keeps a uniform one finite.
Tensor per_image_standardization(const Tensor& images);

}  // namespace tideflow::image
