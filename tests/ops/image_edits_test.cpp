#include "support/expect.h"
#include "tideflow/ops/colors.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/image_geometry.h"
#include "tideflow/ops/image_measures.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

Tensor numbered_picture() { return reshape(range(6, float32), {2, 3, 1}); }

TEST(ImageEdits, AThirdOfATurnMakesRedGreen) {
  const Tensor red = reshape(constant({1.0F, 0.0F, 0.0F}), {1, 1, 3});
  EXPECT_TRUE(has_values(image::rgb_to_hsv(red), {0, 1, 1}));
  EXPECT_TRUE(has_values(image::adjust_hue(red, 1.0 / 3), {0, 1, 0}));
  EXPECT_TRUE(has_values(image::adjust_saturation(red, 0.5), {1, 0.5, 0.5}));
}

TEST(ImageEdits, TurnsAlikeWhenTheGraphComputesTheQuarters) {
  EXPECT_TRUE(has_values(image::rot90(numbered_picture()), {2, 5, 1, 4, 0, 3}));
  const auto turn = function([](const Tensor& x, const Tensor& k) { return image::rot90(x, k); });
  for (int k = -1; k < 4; ++k) {
    EXPECT_TRUE(is_close(turn(numbered_picture(), Tensor(k)), image::rot90(numbered_picture(), k)));
  }
}

TEST(ImageEdits, PatchesSlideOverTheImage) {
  const Tensor batch = expand_dims(numbered_picture(), 0);
  EXPECT_TRUE(
      has_values(image::extract_patches(batch, {.sizes = {2, 2}}), {0, 1, 3, 4, 1, 2, 4, 5}));
}

TEST(ImageEdits, MeasuresMatchTheirDefinitions) {
  const Tensor picture = numbered_picture();
  EXPECT_TRUE(has_values(image::total_variation(picture), {4 * 1 + 3 * 3}));
  EXPECT_TRUE(has_values(image::psnr(picture, picture + 1, 10), {20}));
  EXPECT_TRUE(has_values(image::ssim(picture, picture, 5, {.filter_size = 2}), {1}));
  EXPECT_TRUE(throws<ShapeError>([&] { image::ssim(picture, picture, 5); }, {"filter_size"}));
}

TEST(ImageEdits, RandomAmountsKeepToTheirBounds) {
  const Tensor key = constant({7, 3});
  const Tensor black = zeros({1, 1, 1});
  EXPECT_TRUE(
      is_close(image::stateless_random_brightness(black, 0.5, key),
               black + random::stateless_uniform({}, key, {.minval = -0.5, .maxval = 0.5})));
  EXPECT_TRUE(
      throws<ValueError>([&] { image::random_hue(black, -1); }, {"random_hue", "negative"}));
  EXPECT_TRUE(throws<ValueError>([&] { image::random_contrast(black, 2, 1); }, {"lower < upper"}));
}

}  // namespace
}  // namespace tideflow::testing
