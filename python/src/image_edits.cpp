// The colours, geometry and measures of `tf.image`.

#include "bindings.h"
#include "composed_ops.h"
#include "configs.h"
#include "tideflow/core/error.h"
#include "tideflow/nn/resampling.h"
#include "tideflow/ops/colors.h"
#include "tideflow/ops/image_geometry.h"
#include "tideflow/ops/image_measures.h"

namespace tideflow::python {
namespace {

void bind_colors(nb::module_& m) {
  def_op(m, "adjust_brightness", image::adjust_brightness, "Adds `delta`, on a scale of 0 to 1.",
         "image"_a, "delta"_a);
  def_op(m, "adjust_contrast", image::adjust_contrast,
         "Scales each pixel's distance from the mean of its channel.", "images"_a,
         "contrast_factor"_a);
  def_op(m, "adjust_gamma", image::adjust_gamma, "gain * image ** gamma", "image"_a, "gamma"_a = 1,
         "gain"_a = 1);
  def_op(m, "adjust_saturation", image::adjust_saturation, "Scales the saturation of RGB images.",
         "image"_a, "saturation_factor"_a);
  def_op(m, "adjust_hue", image::adjust_hue, "Turns the hue of RGB images, full circle at 1.",
         "image"_a, "delta"_a);
  def_op(m, "rgb_to_hsv", image::rgb_to_hsv, "Hue, saturation and value, in [0, 1].", "images"_a);
  def_op(m, "hsv_to_rgb", image::hsv_to_rgb, "The inverse of `rgb_to_hsv`.", "images"_a);
  def_op(m, "per_image_standardization", image::per_image_standardization,
         "Gives each image mean 0 and variance 1.", "image"_a);
}

Ints height_and_width(const Ints& sizes) {
  if (sizes.size() == 4 && sizes[0] == 1 && sizes[3] == 1) return {sizes[1], sizes[2]};
  throw ValueError("extract_patches: sizes, strides and rates have the form [1, rows, cols, 1].");
}

void bind_geometry(nb::module_& m) {
  def_op(m, "transpose", image::swap_sides, "Swaps height and width.", "image"_a);
  def_op(m, "rot90", image::rot90, "Turns anticlockwise by `k` quarters.", "image"_a, "k"_a = 1);
  def_op(m, "crop_to_bounding_box", image::crop_to_bounding_box, "The block at these offsets.",
         "image"_a, "offset_height"_a, "offset_width"_a, "target_height"_a, "target_width"_a);
  def_op(m, "pad_to_bounding_box", image::pad_to_bounding_box,
         "Zeros, with the image at these offsets.", "image"_a, "offset_height"_a, "offset_width"_a,
         "target_height"_a, "target_width"_a);
  def_op(m, "central_crop", image::central_crop, "The middle, with this share of each side.",
         "image"_a, "central_fraction"_a);
  def_op(
      m, "resize_with_pad",
      +[](const Tensor& images, const Dim& height, const Dim& width, const std::string& name,
          bool antialias) {
        require_default(!antialias, "antialias");
        image::ResizeMethod method{};
        Field("method", method).set(to_option(name));
        return image::resize_with_pad(images, height, width, method);
      },
      "Resizes in proportion, and frames the result with zeros.", "image"_a, "target_height"_a,
      "target_width"_a, "method"_a = "bilinear", "antialias"_a = false);
  def_op(
      m, "extract_patches",
      +[](const Tensor& images, const Ints& sizes, const Ints& strides, const Ints& rates,
          Padding padding) {
        return image::extract_patches(images, {height_and_width(sizes), height_and_width(strides),
                                               height_and_width(rates), padding});
      },
      "Each patch of a batch, flattened into the last axis.", "images"_a, "sizes"_a, "strides"_a,
      "rates"_a, "padding"_a);
}

}  // namespace

void bind_image_edits(nb::module_ m) {
  bind_colors(m);
  bind_geometry(m);
  def_op(m, "total_variation", image::total_variation,
         "The sum of the absolute differences between neighbouring pixels.", "images"_a);
  def_op(m, "psnr", image::psnr, "The peak signal-to-noise ratio, in decibels.", "a"_a, "b"_a,
         "max_val"_a);
  def_op(
      m, "ssim",
      +[](const Tensor& a, const Tensor& b, const Tensor& max_value, std::int64_t size,
          double sigma, double k1,
          double k2) { return image::ssim(a, b, max_value, {size, sigma, k1, k2}); },
      "The structural similarity index.", "img1"_a, "img2"_a, "max_val"_a, "filter_size"_a = 11,
      "filter_sigma"_a = 1.5, "k1"_a = 0.01, "k2"_a = 0.03);
}

}  // namespace tideflow::python
