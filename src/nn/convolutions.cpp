#include "tideflow/nn/convolutions.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

bool exceeds_one(const Ints& sizes) { return *std::max_element(sizes.begin(), sizes.end()) > 1; }

/// From the first element of a window to its last.
template <class Options>
std::int64_t kernel_span(const Options& options, int axis) {
  return (options.kernel_size[axis] - 1) * options.dilation_rate[axis] + 1;
}

/// Checks what the convolutions have in common, and gives each size an entry for each axis.
template <class Options>
Options checked_convolution(const SpatialAxes& axes, Options options) {
  options.kernel_size = axes.for_each("kernel_size", options.kernel_size);
  options.strides = axes.for_each("strides", options.strides);
  options.dilation_rate = axes.for_each("dilation_rate", options.dilation_rate);
  if (exceeds_one(options.strides) && exceeds_one(options.dilation_rate)) {
    fail<ValueError>(axes.layer, "only one of strides and dilation_rate may exceed 1.");
  }
  if constexpr (requires { options.filters; }) require_size(axes.layer, "filters", options.filters);
  if constexpr (requires { options.depth_multiplier; }) {
    require_size(axes.layer, "depth_multiplier", options.depth_multiplier);
  }
  return options;
}

ConvTransposeOptions with_checked_output_padding(const SpatialAxes& axes,
                                                 ConvTransposeOptions options) {
  if (options.output_padding.empty()) return options;
  options.output_padding = axes.for_each("output_padding", options.output_padding, 0);
  for (int axis = 0; axis < axes.count; ++axis) {
    if (options.output_padding[axis] < options.strides[axis]) continue;
    fail<ValueError>(axes.layer, "output_padding ({}) must be less than strides ({}).",
                     fmt::join(options.output_padding, ", "), fmt::join(options.strides, ", "));
  }
  return options;
}

std::int64_t known_channels(const SpatialAxes& axes, const InputSpecs& inputs, DataFormat format) {
  const std::int64_t channels = axes.channels_of(inputs.only(), format);
  if (channels != kUnknown) return channels;
  fail<ShapeError>(axes.layer, "the channels of {} must be known.", inputs.only());
}

Shape kernel_shape(Ints window, std::int64_t rows, std::int64_t columns) {
  window.insert(window.end(), {rows, columns});
  return window;
}

/// What the ops take. They would read a multiple of `channels` as more groups.
template <class Stock>
Tensor convolution_input(const Stock& layer, const SpatialAxes& axes, const Tensor& x,
                         std::int64_t channels) {
  const DataFormat format = layer.options().data_format;
  const std::int64_t given = axes.channels_of(x.spec(), format);
  if (given != channels && given != kUnknown) {
    fail<ShapeError>(axes.layer, "it was built for {} channels, but was given {}.", channels,
                     x.spec());
  }
  return axes.to_channels_last(cast(x, layer.dtype()), format);
}

/// An activation such as softmax works along the last axis of what the layer returns.
template <class Options>
Tensor convolution_output(const Options& options, const Tensor& biased) {
  return options.activation(from_channels_last(biased, options.data_format));
}

template <class Options>
ConvolutionOptions convolution_windows(const Options& options, Padding padding) {
  return {.strides = options.strides, .padding = padding, .dilations = options.dilation_rate};
}

template <class Options>
Tensor convolve_each_channel(const Tensor& x, const Tensor& kernel, const Options& options) {
  const auto op = x.rank() == 3 ? depthwise_conv1d : depthwise_conv2d;
  return op(x, kernel, convolution_windows(options, options.padding));
}

Dim transposed_size(const Dim& size, const ConvTransposeOptions& options, int axis) {
  const std::int64_t span = kernel_span(options, axis);
  const std::int64_t stride = options.strides[axis];
  const bool is_valid = options.padding == Padding::valid;
  const Dim last_window = (size - 1) * stride;
  if (options.output_padding.empty()) {
    return last_window + (is_valid ? std::max(span, stride) : stride);
  }
  return last_window + ((is_valid ? span : span % 2) + options.output_padding[axis]);
}

}  // namespace

Conv::Conv(SpatialAxes axes, Options options)
    : StockLayer(checked_convolution(axes, std::move(options))), axes_(axes) {
  const Options& given = this->options();
  if (given.groups < 1 || given.filters % given.groups != 0) {
    fail<ValueError>(axes.layer, "filters ({}) must be a positive multiple of groups ({}).",
                     given.filters, given.groups);
  }
  if (axes.count != 1 && std::holds_alternative<CausalPadding>(given.padding)) {
    fail<ValueError>(axes.layer, "causal padding is only for Conv1D.");
  }
}

void Conv::on_build(const InputSpecs& inputs) {
  const std::int64_t given = known_channels(axes_, inputs, options().data_format);
  if (given % options().groups != 0) {
    fail<ShapeError>(axes_.layer, "the channels of {} must be a multiple of groups ({}).",
                     inputs.only(), options().groups);
  }
  add_kernel_and_bias(
      kernel_shape(options().kernel_size, given / options().groups, options().filters));
}

Nest Conv::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x = convolution_input(*this, axes_, only_input(inputs, arguments), channels());
  const auto* even = std::get_if<Padding>(&options().padding);
  ConvolutionOptions windows =
      convolution_windows(options(), even != nullptr ? *even : Padding::valid);
  if (even == nullptr) windows.explicit_padding = {kernel_span(options(), 0) - 1, 0};
  const auto op = axes_.count == 1 ? conv1d : conv2d;
  return convolution_output(options(), with_bias(op(x, kernel(), windows)));
}

std::int64_t Conv1D::reach() const { return kernel_span(options(), 0) - 1; }

Tensor Conv1D::output_of(const Tensor& window) const {
  if (options().groups > 1) return activate(squeeze(conv1d(window, kernel()), {1}));
  // As a plain product it is open to the loop passes.
  const std::int64_t taps = options().kernel_size[0] * channels();
  return activate(matmul(reshape(window, {dim(window, 0), taps}),
                         reshape(kernel(), {taps, options().filters})));
}

ConvTranspose::ConvTranspose(SpatialAxes axes, Options options)
    : StockLayer(with_checked_output_padding(axes, checked_convolution(axes, std::move(options)))),
      axes_(axes) {}

void ConvTranspose::on_build(const InputSpecs& inputs) {
  const Options& given = options();
  const std::int64_t channels = known_channels(axes_, inputs, given.data_format);
  add_kernel("kernel", kernel_shape(given.kernel_size, given.filters, channels),
             {given.kernel_initializer, given.kernel_regularizer, given.kernel_constraint});
  add_bias({given.filters});
}

Nest ConvTranspose::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x =
      convolution_input(*this, axes_, only_input(inputs, arguments), kernel().shape()[-1]);
  Dims sizes = dims(x);
  for (int axis = 0; axis < axes_.count; ++axis) {
    sizes[axis + 1] = transposed_size(sizes[axis + 1], options(), axis);
  }
  sizes.back() = options().filters;
  const auto op = axes_.count == 1 ? conv1d_transpose : conv2d_transpose;
  const Tensor y = op(x, kernel(), sizes, convolution_windows(options(), options().padding));
  return convolution_output(options(), with_bias(y));
}

DepthwiseConv::DepthwiseConv(SpatialAxes axes, Options options)
    : StockLayer(checked_convolution(axes, std::move(options))), axes_(axes) {}

void DepthwiseConv::on_build(const InputSpecs& inputs) {
  const Options& given = options();
  const std::int64_t channels = known_channels(axes_, inputs, given.data_format);
  add_kernel(
      "kernel", kernel_shape(given.kernel_size, channels, given.depth_multiplier),
      {given.depthwise_initializer, given.depthwise_regularizer, given.depthwise_constraint});
  add_bias({channels * given.depth_multiplier});
}

Nest DepthwiseConv::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x =
      convolution_input(*this, axes_, only_input(inputs, arguments), kernel().shape()[-2]);
  return convolution_output(options(), with_bias(convolve_each_channel(x, kernel(), options())));
}

SeparableConv::SeparableConv(SpatialAxes axes, Options options)
    : StockLayer(checked_convolution(axes, std::move(options))), axes_(axes) {}

void SeparableConv::on_build(const InputSpecs& inputs) {
  const Options& given = options();
  const std::int64_t channels = known_channels(axes_, inputs, given.data_format);
  depthwise_kernel_ = add_weight(
      "depthwise_kernel", kernel_shape(given.kernel_size, channels, given.depth_multiplier),
      {given.depthwise_initializer, given.depthwise_regularizer, given.depthwise_constraint});
  add_kernel(
      "pointwise_kernel",
      kernel_shape(Ints(axes_.count, 1), channels * given.depth_multiplier, given.filters),
      {given.pointwise_initializer, given.pointwise_regularizer, given.pointwise_constraint});
  add_bias({given.filters});
}

Nest SeparableConv::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x =
      convolution_input(*this, axes_, only_input(inputs, arguments), depthwise_kernel_.shape()[-2]);
  const Tensor mixing = reshape(pointwise_kernel(), {-1, options().filters});
  const Tensor y = matmul(convolve_each_channel(x, depthwise_kernel_, options()), mixing);
  return convolution_output(options(), with_bias(y));
}

}  // namespace tideflow
