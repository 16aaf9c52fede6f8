// Convolutions of float32 or float64 data with its channels last. As in TensorFlow, the filters are
// not flipped. Sizes that do not fit throw ShapeError, and bad options throw ValueError.
#pragma once

#include "tideflow/ops/padding.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct ConvolutionOptions {
  /// The step between windows: one entry for all spatial axes, or one for each.
  Ints strides{1};
  Padding padding = Padding::valid;
  /// The step between the elements of a window, given like `strides`.
  Ints dilations{1};
  /// Zeros to add before and after each spatial axis, such as {top, bottom, left, right}. Needs
  /// `Padding::valid`.
  Ints explicit_padding{};
};

/// Maps input [batch, height, width, channels] and filters [filter height, filter width,
/// channels / groups, outputs] to [batch, new height, new width, outputs].
///
/// The filters' third size decides the number of groups. Each group of channels feeds its own share
/// of the outputs.
Tensor conv2d(const Tensor& input, const Tensor& filters, const ConvolutionOptions& options = {});

/// Maps input [batch, width, channels] and filters [filter width, channels / groups, outputs] to
/// [batch, new width, outputs].
Tensor conv1d(const Tensor& input, const Tensor& filters, const ConvolutionOptions& options = {});

/// The adjoint of `conv2d`. Maps input [batch, height, width, channels] and filters [filter height,
/// filter width, outputs / groups, channels] to `output_shape`, which is [batch, new height, new
/// width, outputs]. With the same filters and options, `conv2d` must map that shape to the input's.
Tensor conv2d_transpose(const Tensor& input, const Tensor& filters, const Dims& output_shape,
                        const ConvolutionOptions& options = {});
/// The adjoint of `conv1d`, likewise.
Tensor conv1d_transpose(const Tensor& input, const Tensor& filters, const Dims& output_shape,
                        const ConvolutionOptions& options = {});

/// Convolves each channel on its own. The filters are [filter height, filter width, channels,
/// multiplier], and output `c * multiplier + m` is from channel `c`.
Tensor depthwise_conv2d(const Tensor& input, const Tensor& filters,
                        const ConvolutionOptions& options = {});
Tensor depthwise_conv1d(const Tensor& input, const Tensor& filters,
                        const ConvolutionOptions& options = {});

/// `depthwise_conv2d`, and then `pointwise_filters` [1, 1, channels * multiplier, outputs].
Tensor separable_conv2d(const Tensor& input, const Tensor& depthwise_filters,
                        const Tensor& pointwise_filters, const ConvolutionOptions& options = {});

}  // namespace tideflow
