#include "tideflow/ops/colors.h"

#include "ops/image_checks.h"
#include "tideflow/ops/images.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::image {
namespace {

/// `adjust` gets the images as floats, and `amount` in their dtype.
template <class Adjust>
Tensor adjusted(std::string_view op, const Tensor& images, const Tensor& amount,
                const Adjust& adjust) {
  return composed(op, [&] {
    const Tensor x = is_floating(images.dtype()) ? images : convert_image_dtype(images, float32);
    const Tensor by = amount.is_literal() ? amount.adapted_to(x.dtype()) : cast(amount, x.dtype());
    return convert_image_dtype(adjust(x, by), images.dtype());
  });
}

Tensors three_channels(const Tensor& images) {
  require_floating(images.spec());
  require_channels(images, 3);
  return unstack(images, -1, 3);
}

Tensor draw_delta(double max_delta, const Tensor& key) {
  if (max_delta < 0) {
    throw ValueError(fmt::format("`max_delta` cannot be negative, but is {}.", max_delta));
  }
  return random::stateless_uniform({}, key, {.minval = -max_delta, .maxval = max_delta});
}

Tensor draw_factor(double lower, double upper, const Tensor& key) {
  if (!(lower >= 0 && lower < upper)) {
    throw ValueError(fmt::format("it needs 0 <= lower < upper, but has {} and {}.", lower, upper));
  }
  return random::stateless_uniform({}, key, {.minval = lower, .maxval = upper});
}

}  // namespace

Tensor adjust_brightness(const Tensor& images, const Tensor& delta) {
  return adjusted("adjust_brightness", images, delta, add);
}

Tensor adjust_contrast(const Tensor& images, const Tensor& factor) {
  return adjusted("adjust_contrast", images, factor, [](const Tensor& x, const Tensor& by) {
    const Tensor mean = reduce_mean(x, {kVertical, kHorizontal}, true);
    return (x - mean) * by + mean;
  });
}

Tensor adjust_gamma(const Tensor& images, const Tensor& gamma, const Tensor& gain) {
  return adjusted("adjust_gamma", images, gamma,
                  [&](const Tensor& x, const Tensor& by) { return pow(x, by) * gain; });
}

Tensor adjust_saturation(const Tensor& images, const Tensor& factor) {
  return adjusted("adjust_saturation", images, factor, [](const Tensor& x, const Tensor& by) {
    const Tensors hsv = three_channels(rgb_to_hsv(x));
    return hsv_to_rgb(stack({hsv[0], clip_by_value(hsv[1] * by, 0, 1), hsv[2]}, -1));
  });
}

Tensor adjust_hue(const Tensor& images, const Tensor& delta) {
  return adjusted("adjust_hue", images, delta, [](const Tensor& x, const Tensor& by) {
    const Tensors hsv = three_channels(rgb_to_hsv(x));
    return hsv_to_rgb(stack({(hsv[0] + by) % 1, hsv[1], hsv[2]}, -1));
  });
}

Tensor stateless_random_brightness(const Tensor& images, double max_delta, const Tensor& key) {
  return composed("random_brightness",
                  [&] { return adjust_brightness(images, draw_delta(max_delta, key)); });
}

Tensor stateless_random_hue(const Tensor& images, double max_delta, const Tensor& key) {
  return composed("random_hue", [&] { return adjust_hue(images, draw_delta(max_delta, key)); });
}

Tensor stateless_random_contrast(const Tensor& images, double lower, double upper,
                                 const Tensor& key) {
  return composed("random_contrast",
                  [&] { return adjust_contrast(images, draw_factor(lower, upper, key)); });
}

Tensor stateless_random_saturation(const Tensor& images, double lower, double upper,
                                   const Tensor& key) {
  return composed("random_saturation",
                  [&] { return adjust_saturation(images, draw_factor(lower, upper, key)); });
}

Tensor random_brightness(const Tensor& images, double max_delta, const RandomSource& source) {
  return stateless_random_brightness(images, max_delta, source.next_key_for_rows());
}

Tensor random_hue(const Tensor& images, double max_delta, const RandomSource& source) {
  return stateless_random_hue(images, max_delta, source.next_key_for_rows());
}

Tensor random_contrast(const Tensor& images, double lower, double upper,
                       const RandomSource& source) {
  return stateless_random_contrast(images, lower, upper, source.next_key_for_rows());
}

Tensor random_saturation(const Tensor& images, double lower, double upper,
                         const RandomSource& source) {
  return stateless_random_saturation(images, lower, upper, source.next_key_for_rows());
}

Tensor rgb_to_hsv(const Tensor& images) {
  return composed("rgb_to_hsv", [&] {
    const Tensors rgb = three_channels(images);
    const Tensor value = reduce_max(images, -1);
    const Tensor spread = value - reduce_min(images, -1);
    const auto sixths = [&](int top) {
      return divide_no_nan(rgb[(top + 1) % 3] - rgb[(top + 2) % 3], spread) + 2 * top;
    };
    const Tensor hue =
        where(rgb[0] == value, sixths(0), where(rgb[1] == value, sixths(1), sixths(2))) / 6;
    return stack({where(hue < 0, hue + 1, hue), where(value > 0, spread / value, 0), value}, -1);
  });
}

Tensor hsv_to_rgb(const Tensor& images) {
  return composed("hsv_to_rgb", [&] {
    const Tensors hsv = three_channels(images);
    const Tensor sixths = hsv[0] * 6;
    const Tensor pure = stack({abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4)}, -1);
    return ((clip_by_value(pure, 0, 1) - 1) * expand_dims(hsv[1], -1) + 1) *
           expand_dims(hsv[2], -1);
  });
}

Tensor per_image_standardization(const Tensor& images) {
  return composed("per_image_standardization", [&] {
    const Tensor x = cast(images, float32);
    const Axes image = axes_of_one_image();
    const Dim count = dim(x, kVertical) * dim(x, kHorizontal) * dim(x, -1);
    return (x - reduce_mean(x, image, true)) /
           maximum(reduce_std(x, image, true), rsqrt(cast(count.tensor(), float32)));
  });
}

}  // namespace tideflow::image
