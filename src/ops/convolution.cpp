// A convolution is linear in its input and in its filters. It and its two gradients are therefore
// each other's gradients, to any order.
#include "tideflow/ops/convolution.h"

#include <string>

#include "graph/windows.h"
#include "ops/definition.h"
#include "ops/saved_ops.h"
#include "ops/spatial.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

extern const OpDef kConv2D;
extern const OpDef kConv2DTranspose;
extern const OpDef kConv2DFilterGradient;

void check_groups(const Shape& images, const Shape& filters) {
  const std::int64_t channels = images[3];
  const std::int64_t inputs = filters[2];
  if (channels == kUnknown || inputs == kUnknown || channels == inputs) return;
  if (channels == 0 || inputs == 0 || channels % inputs != 0) {
    throw ShapeError(fmt::format(
        "the images {} have {} channels, but the filters {} take {}. Make these equal or, for "
        "groups, make the first a multiple of the second.",
        images, channels, filters, inputs));
  }
  if (filters[3] != kUnknown && filters[3] % (channels / inputs) != 0) {
    throw ShapeError(fmt::format(
        "the filters {} cut the {} channels into {} groups, which cannot share {} outputs evenly.",
        filters, channels, channels / inputs, filters[3]));
  }
}

/// Checks everything that the three ops have in common.
Shape convolved_shape(const Signature& s, const Shape& images, const Shape& filters) {
  require_same_dtype(s.input(0), s.input(1));
  require_floating(s.input(0));
  require_images(images);
  require_layout(filters, 4, "the filters", "[height, width, inputs, outputs]");
  if (filters[0] == 0 || filters[1] == 0) {
    throw ShapeError(fmt::format("the filters {} need a height and a width above 0.", filters));
  }
  check_groups(images, filters);
  return graph::convolution_windows(images, filters, s.attrs).result_shape(filters[3]);
}

void require_convolved(const Signature& s, const Shape& images, const Shape& filters,
                       const Shape& given) {
  const Shape expected = convolved_shape(s, images, filters);
  if (expected.is_compatible_with(given)) return;
  throw ShapeError(fmt::format(
      "with the filters {} and these options, a convolution maps {} to {}, not to {}. Change the "
      "output shape, the strides or the padding.",
      filters, images, expected, given));
}

Tensor convolve(const Tensor& images, const Tensor& filters, const graph::Attrs& settings) {
  return apply(kConv2D, {images, filters}, with_settings(settings));
}

Tensor images_gradient(const Tensor& upstream, const Tensor& filters, const Dims& shape,
                       const graph::Attrs& settings) {
  return apply(kConv2DTranspose, {upstream, filters}, with_settings(settings, {{"shape", shape}}));
}

Tensor filters_gradient(const Tensor& images, const Tensor& upstream, const Dims& shape,
                        const graph::Attrs& settings) {
  return apply(kConv2DFilterGradient, {images, upstream},
               with_settings(settings, {{"shape", shape}}));
}

/// (images, filters) {strides, dilations, padding, explicit_padding}
const OpDef kConv2D = {
    .name = "conv2d",
    .kind = OpKind::product,
    .infer = [](const Signature& s) -> Specs {
      return {{convolved_shape(s, s.shape(0), s.shape(1)), s.dtype(0)}};
    },
    .gradient =
        [](const Backward& b) {
          const Tensor& images = b.input(0);
          const Tensor& filters = b.input(1);
          return b.each(
              [&] { return images_gradient(b.upstream(), filters, dims(images), b.attrs()); },
              [&] { return filters_gradient(images, b.upstream(), dims(filters), b.attrs()); });
        },
};

/// (convolved, filters) {shape of the images, and the attributes of conv2d}
const OpDef kConv2DTranspose = {
    .name = "conv2d_transpose",
    .kind = OpKind::product,
    .infer = [](const Signature& s) -> Specs {
      const Shape images = s.attrs.shape("shape");
      require_images(s.shape(0));
      require_images(images, "the output shape");
      require_convolved(s, images, s.shape(1), s.shape(0));
      return {{images, s.dtype(0)}};
    },
    .gradient =
        [](const Backward& b) {
          const Tensor& filters = b.input(1);
          return b.each(
              [&] { return convolve(b.upstream(), filters, b.attrs()); },
              [&] { return filters_gradient(b.upstream(), b.input(0), dims(filters), b.attrs()); });
        },
};

/// (images, convolved) {shape of the filters, and the attributes of conv2d}
const OpDef kConv2DFilterGradient = {
    .name = "conv2d_filter_gradient",
    .kind = OpKind::product,
    .infer = [](const Signature& s) -> Specs {
      const Shape filters = s.attrs.shape("shape");
      require_convolved(s, s.shape(0), filters, s.shape(1));
      return {{filters, s.dtype(0)}};
    },
    .gradient =
        [](const Backward& b) {
          const Tensor& images = b.input(0);
          return b.each(
              [&] { return images_gradient(b.input(1), b.upstream(), dims(images), b.attrs()); },
              [&] { return convolve(images, b.upstream(), b.attrs()); });
        },
};

/// With one spatial axis, it becomes the width of images that have a single row.
graph::Attrs settings_of(const ConvolutionOptions& options, std::size_t axes) {
  Ints strides = per_axis("strides", options.strides, axes);
  Ints dilations = per_axis("dilations", options.dilations, axes);
  Ints padding = options.explicit_padding;
  if (!padding.empty() && padding.size() != 2 * axes) {
    throw ValueError(
        fmt::format("explicit_padding needs {} entries, two for each spatial axis, but is {}.",
                    2 * axes, to_string(padding)));
  }
  strides.insert(strides.begin(), 2 - strides.size(), 1);
  dilations.insert(dilations.begin(), 2 - dilations.size(), 1);
  padding.insert(padding.begin(), 4 - padding.size(), 0);
  return {{"strides", strides},
          {"dilations", dilations},
          {"padding", std::string(name_of(options.padding))},
          {"explicit_padding", padding}};
}

/// A convolution with a group for each output, from filters [..., channels, multiplier].
Tensor convolve_by_channel(decltype(&conv2d) convolution, const Tensor& input,
                           const Tensor& filters, const ConvolutionOptions& options) {
  if (!may_equal(input.shape()[-1], filters.shape()[-2])) {
    throw ShapeError(fmt::format("the input {} has {} channels, but the filters {} take {}.",
                                 input.shape(), input.shape()[-1], filters.shape(),
                                 filters.shape()[-2]));
  }
  const Tensors operands = adapt_literals({input, filters});
  const Dim multiplier = dim(filters, -1);
  Dims sizes = dims(filters);
  sizes.back() = dim(filters, -2) * multiplier;
  sizes[sizes.size() - 2] = 1;
  // The fast kernel needs a channel for each output, which is worth a copy.
  const bool has_those = filters.shape()[-1] == 1;
  return convolution(has_those ? operands[0] : repeat(operands[0], multiplier.tensor(), -1),
                     reshape(operands[1], sizes), options);
}

}  // namespace

Tensor conv2d(const Tensor& input, const Tensor& filters, const ConvolutionOptions& options) {
  return composed("conv2d", [&] {
    const Tensors operands = adapt_literals({input, filters});
    return convolve(operands[0], operands[1], settings_of(options, 2));
  });
}

Tensor conv1d(const Tensor& input, const Tensor& filters, const ConvolutionOptions& options) {
  return composed("conv1d", [&] {
    require_sequences(input.shape());
    require_layout(filters.shape(), 3, "the filters", "[width, inputs, outputs]");
    const Tensors operands = adapt_literals({input, filters});
    return squeeze(
        convolve(expand_dims(operands[0], 1), expand_dims(operands[1], 0), settings_of(options, 1)),
        {1});
  });
}

Tensor conv2d_transpose(const Tensor& input, const Tensor& filters, const Dims& output_shape,
                        const ConvolutionOptions& options) {
  return composed("conv2d_transpose", [&] {
    const Tensors operands = adapt_literals({input, filters});
    return images_gradient(operands[0], operands[1], output_shape, settings_of(options, 2));
  });
}

Tensor conv1d_transpose(const Tensor& input, const Tensor& filters, const Dims& output_shape,
                        const ConvolutionOptions& options) {
  return composed("conv1d_transpose", [&] {
    require_sequences(input.shape());
    require_layout(filters.shape(), 3, "the filters", "[width, outputs, inputs]");
    if (output_shape.size() != 3)
      throw ShapeError("the output shape must be [batch, width, outputs].");
    const Tensors operands = adapt_literals({input, filters});
    return squeeze(images_gradient(expand_dims(operands[0], 1), expand_dims(operands[1], 0),
                                   {output_shape[0], 1, output_shape[1], output_shape[2]},
                                   settings_of(options, 1)),
                   {1});
  });
}

Tensor depthwise_conv2d(const Tensor& input, const Tensor& filters,
                        const ConvolutionOptions& options) {
  return composed("depthwise_conv2d", [&] {
    require_images(input.shape());
    require_layout(filters.shape(), 4, "the filters", "[height, width, channels, multiplier]");
    return convolve_by_channel(conv2d, input, filters, options);
  });
}

Tensor depthwise_conv1d(const Tensor& input, const Tensor& filters,
                        const ConvolutionOptions& options) {
  return composed("depthwise_conv1d", [&] {
    require_sequences(input.shape());
    require_layout(filters.shape(), 3, "the filters", "[width, channels, multiplier]");
    return convolve_by_channel(conv1d, input, filters, options);
  });
}

Tensor separable_conv2d(const Tensor& input, const Tensor& depthwise_filters,
                        const Tensor& pointwise_filters, const ConvolutionOptions& options) {
  return composed("separable_conv2d", [&] {
    const Tensor filtered = depthwise_conv2d(input, depthwise_filters, options);
    const Shape expected{1, 1, filtered.shape()[3], kUnknown};
    if (!pointwise_filters.shape().is_compatible_with(expected)) {
      throw ShapeError(fmt::format("the pointwise filters must be {}, but are {}.", expected,
                                   pointwise_filters.shape()));
    }
    return conv2d(filtered, pointwise_filters);
  });
}

graph::SavedOps convolution_ops() {
  return {{&kConv2D, 2}, {&kConv2DTranspose, 2}, {&kConv2DFilterGradient, 2}};
}

}  // namespace tideflow
