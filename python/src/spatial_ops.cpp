// The functions of `tf.image`, and the rarer convolutions of `tf.nn`.

#include "bindings.h"
#include "composed_ops.h"
#include "configs.h"
#include "spatial.h"
#include "tideflow/nn/resampling.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/images.h"

namespace tideflow::python {
namespace {

using Dilations = std::optional<Ints>;

/// TensorFlow also takes an entry for every axis of the input, with ones for batch and channels.
ConvolutionOptions windows_over(const Tensor& input, const Ints& strides, Padding padding,
                                const OptionalName& data_format, const Dilations& dilations) {
  require_default(!data_format || data_format == "NHWC" || data_format == "NWC", "data_format");
  const auto inner = [&](const Ints& sizes) {
    const bool is_full = input.rank() > 2 && std::ssize(sizes) == input.rank() &&
                         sizes.front() == 1 && sizes.back() == 1;
    return is_full ? Ints(sizes.begin() + 1, sizes.end() - 1) : sizes;
  };
  return {inner(strides), padding, inner(dilations.value_or(Ints{1}))};
}

void bind_convolution_ops(nb::module_ m) {
  def_op(
      m, "depthwise_conv2d",
      +[](const Tensor& input, const Tensor& filter, const Ints& strides, Padding padding,
          const OptionalName& format, const Dilations& dilations) {
        return depthwise_conv2d(input, filter,
                                windows_over(input, strides, padding, format, dilations));
      },
      "Convolves each channel on its own, by a filter [height, width, channels, multiplier].",
      "input"_a, "filter"_a, "strides"_a, "padding"_a, "data_format"_a = nb::none(),
      "dilations"_a = nb::none());
  def_op(
      m, "separable_conv2d",
      +[](const Tensor& input, const Tensor& depthwise, const Tensor& pointwise,
          const Ints& strides, Padding padding, const OptionalName& format,
          const Dilations& dilations) {
        return separable_conv2d(input, depthwise, pointwise,
                                windows_over(input, strides, padding, format, dilations));
      },
      "`depthwise_conv2d`, and then a filter [1, 1, channels * multiplier, outputs].", "input"_a,
      "depthwise_filter"_a, "pointwise_filter"_a, "strides"_a, "padding"_a,
      "data_format"_a = nb::none(), "dilations"_a = nb::none());
  def_op(
      m, "conv1d_transpose",
      +[](const Tensor& input, const Tensor& filters, const Dims& shape, const Ints& strides,
          Padding padding, const OptionalName& format, const Dilations& dilations) {
        return conv1d_transpose(input, filters, shape,
                                windows_over(input, strides, padding, format, dilations));
      },
      "The adjoint of `conv1d`, with filters [width, outputs, channels].", "input"_a, "filters"_a,
      "output_shape"_a, "strides"_a, "padding"_a = "SAME", "data_format"_a = nb::none(),
      "dilations"_a = nb::none());
}

Tensor resize_by_name(const Tensor& images, const Dims& size, const std::string& method,
                      bool preserve_aspect_ratio, bool antialias) {
  require_default(!antialias, "antialias");
  image::ResizeOptions options{.preserve_aspect_ratio = preserve_aspect_ratio};
  Field("method", options.method).set(to_option(method));
  return image::resize(images, size, options);
}

template <auto kFlip>
Tensor seeded_flip(const Tensor& images, const OptionalInt& seed) {
  return kFlip(images, seed);
}

void bind_image_ops(nb::module_ m) {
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
}

}  // namespace

void bind_spatial_ops(nb::module_ core) {
  bind_convolution_ops(core.def_submodule("convolutions"));
  bind_image_ops(core.def_submodule("image"));
  bind_composed_ops(core);
}

}  // namespace tideflow::python
