// The functions of `tf.image`, apart from its file formats.

#include "bindings.h"
#include "configs.h"
#include "spatial.h"
#include "tideflow/core/error.h"
#include "tideflow/nn/resampling.h"
#include "tideflow/ops/colors.h"
#include "tideflow/ops/image_geometry.h"
#include "tideflow/ops/image_measures.h"
#include "tideflow/ops/images.h"

namespace tideflow::python {
namespace {

void bind_colors(nb::module_& m) {
  def_op(
      m, "convert_image_dtype",
      +[](const Tensor& images, DType dtype, bool /*saturate*/) {
        return image::convert_image_dtype(images, dtype);
      },
      "Converts and rescales: floats span [0, 1], and integers reach their largest value. Values "
      "out of range saturate, also without `saturate`.",
      "image"_a, "dtype"_a, "saturate"_a = false);
  def_op(m, "rgb_to_grayscale", image::rgb_to_grayscale, "From 3 channels to 1.", "images"_a);
  def_op(m, "grayscale_to_rgb", image::grayscale_to_rgb, "From 1 channel to 3.", "images"_a);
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

image::ResizeMethod resize_method(const std::string& name, bool antialias) {
  require_default(!antialias, "antialias");
  image::ResizeMethod method{};
  Field("method", method).set(to_option(name));
  return method;
}

Tensor resize_by_name(const Tensor& images, const Dims& size, const std::string& method,
                      bool preserve_aspect_ratio, bool antialias) {
  return image::resize(
      images, size,
      {.method = resize_method(method, antialias), .preserve_aspect_ratio = preserve_aspect_ratio});
}

template <auto kFlip>
Tensor seeded_flip(const Tensor& images, const OptionalInt& seed) {
  return kFlip(images, seed);
}

void bind_sizes_and_flips(nb::module_& m) {
  def_op(m, "resize", resize_by_name,
         "Resizes an image or a batch to `size`, (height, width). `method` is bilinear or nearest.",
         "images"_a, "size"_a, "method"_a = "bilinear", "preserve_aspect_ratio"_a = false,
         "antialias"_a = false);
  def_op(m, "resize_with_crop_or_pad", image::resize_with_crop_or_pad,
         "Along each axis, keeps the middle or adds zeros on both sides.", "image"_a,
         "target_height"_a, "target_width"_a);
  def_op(m, "flip_left_right", image::flip_left_right, "Mirrors each row.", "image"_a);
  def_op(m, "flip_up_down", image::flip_up_down, "Mirrors each column.", "image"_a);
  def_op(m, "random_flip_left_right", seeded_flip<image::random_flip_left_right>,
         "Flips each image with probability 1/2.", "image"_a, "seed"_a = nb::none());
  def_op(m, "random_flip_up_down", seeded_flip<image::random_flip_up_down>,
         "Flips each image with probability 1/2.", "image"_a, "seed"_a = nb::none());
  def_op(
      m, "random_crop",
      +[](const Tensor& value, const Dims& size, const OptionalInt& seed) {
        return image::random_crop(value, size, seed);
      },
      "A block of the shape `size`, from a uniformly drawn place.", "value"_a, "size"_a,
      "seed"_a = nb::none());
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
        return image::resize_with_pad(images, height, width, resize_method(name, antialias));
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

void bind_image_ops(nb::module_ m) {
  bind_colors(m);
  bind_sizes_and_flips(m);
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
