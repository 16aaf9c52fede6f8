// The adjustments of `tf.image` by a random amount.

#include "bindings.h"
#include "tideflow/ops/colors.h"

namespace tideflow::python {
namespace {

template <auto kAdjust>
Tensor by_random_delta(const Tensor& images, double max_delta, OptionalInt seed) {
  return kAdjust(images, max_delta, seed);
}

template <auto kAdjust>
Tensor by_random_factor(const Tensor& images, double lower, double upper, OptionalInt seed) {
  return kAdjust(images, lower, upper, seed);
}

}  // namespace

void bind_random_colors(nb::module_ m) {
  def_op(m, "random_brightness", by_random_delta<image::random_brightness>,
         "`adjust_brightness` by up to `max_delta` either way.", "image"_a, "max_delta"_a,
         "seed"_a = nb::none());
  def_op(m, "random_hue", by_random_delta<image::random_hue>,
         "`adjust_hue` by up to `max_delta` either way.", "image"_a, "max_delta"_a,
         "seed"_a = nb::none());
  def_op(m, "random_contrast", by_random_factor<image::random_contrast>,
         "`adjust_contrast` by a factor between these.", "image"_a, "lower"_a, "upper"_a,
         "seed"_a = nb::none());
  def_op(m, "random_saturation", by_random_factor<image::random_saturation>,
         "`adjust_saturation` by a factor between these.", "image"_a, "lower"_a, "upper"_a,
         "seed"_a = nb::none());

  def_op(m, "stateless_random_brightness", image::stateless_random_brightness,
         "`random_brightness`, decided by a `seed` of two integers.", "image"_a, "max_delta"_a,
         "seed"_a);
  def_op(m, "stateless_random_hue", image::stateless_random_hue,
         "`random_hue`, decided by a `seed` of two integers.", "image"_a, "max_delta"_a, "seed"_a);
  def_op(m, "stateless_random_contrast", image::stateless_random_contrast,
         "`random_contrast`, decided by a `seed` of two integers.", "image"_a, "lower"_a, "upper"_a,
         "seed"_a);
  def_op(m, "stateless_random_saturation", image::stateless_random_saturation,
         "`random_saturation`, decided by a `seed` of two integers.", "image"_a, "lower"_a,
         "upper"_a, "seed"_a);
}

}  // namespace tideflow::python
