// Convolutions of sequences and images. The first call creates the weights; a later call with other
// channels throws ShapeError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "tideflow/nn/affine.h"
#include "tideflow/nn/spatial.h"
#include "tideflow/nn/stock_layer.h"

namespace tideflow {

struct CausalPadding {};
/// For `Conv1D`: zeros go in front only, so that no output depends on a later input.
inline constexpr CausalPadding kCausal;

using ConvPadding = std::variant<Padding, CausalPadding>;
Nest to_option(const ConvPadding& value);
void read_option(const Nest& option, ConvPadding& value);

struct ConvOptions {
  Fields fields();

  /// At least 1, and a multiple of `groups`.
  std::int64_t filters = 0;
  AxisSizes kernel_size = 0;
  AxisSizes strides = 1;
  ConvPadding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  /// Only one of this and `strides` may exceed 1.
  AxisSizes dilation_rate = 1;
  /// Splits the channels into groups that each feed their own share of the filters.
  std::int64_t groups = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Maps [batch, sizes..., channels] to [batch, new sizes..., filters]: `activation(conv(x, kernel)
/// + bias)`. The weights are "kernel" [kernel_size..., channels / groups, filters] and "bias"
/// [filters].
class Conv : public StockLayer<ConvOptions, AffineLayer> {
 protected:
  Conv(SpatialAxes axes, Options options);
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

  std::int64_t channels() const { return kernel().shape()[-2] * options().groups; }

 private:
  SpatialAxes axes_;
};

class Conv1D : public Conv {
 public:
  explicit Conv1D(Options options) : Conv({"Conv1D", 1}, std::move(options)) {}

  /// How many steps lie between the first input that an output reads and the last.
  std::int64_t reach() const;

 private:
  friend class Conv1DCell;

  /// One output [batch, filters] from the inputs that it reads, [batch, kernel_size, channels].
  Tensor output_of(const Tensor& window) const;
};

class Conv2D : public Conv {
 public:
  explicit Conv2D(Options options) : Conv({"Conv2D", 2}, std::move(options)) {}
};

struct ConvTransposeOptions {
  Fields fields();

  /// At least 1.
  std::int64_t filters = 0;
  AxisSizes kernel_size = 0;
  AxisSizes strides = 1;
  Padding padding = Padding::valid;
  /// Several sizes convolve to the input's; this picks one. It is less than `strides`.
  AxisSizes output_padding{};
  DataFormat data_format = DataFormat::channels_last;
  /// Only one of this and `strides` may exceed 1.
  AxisSizes dilation_rate = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// The adjoint of a convolution, so strides enlarge. The weights are "kernel" [kernel_size...,
/// filters, channels] and "bias" [filters]. With a kernel that spans `k` elements, a size `n` gives
///
///     padding   by default                              with output_padding
///     valid     (n - 1) * strides + max(k, strides)     (n - 1) * strides + k + output_padding
///     same      n * strides                             (n - 1) * strides + k % 2 + output_padding
class ConvTranspose : public StockLayer<ConvTransposeOptions, AffineLayer> {
 protected:
  ConvTranspose(SpatialAxes axes, Options options);
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  SpatialAxes axes_;
};

class Conv1DTranspose : public ConvTranspose {
 public:
  explicit Conv1DTranspose(Options options)
      : ConvTranspose({"Conv1DTranspose", 1}, std::move(options)) {}
};

class Conv2DTranspose : public ConvTranspose {
 public:
  explicit Conv2DTranspose(Options options)
      : ConvTranspose({"Conv2DTranspose", 2}, std::move(options)) {}
};

struct DepthwiseConvOptions {
  Fields fields();

  AxisSizes kernel_size = 0;
  AxisSizes strides = 1;
  Padding padding = Padding::valid;
  /// The number of outputs for each channel. At least 1.
  std::int64_t depth_multiplier = 1;
  DataFormat data_format = DataFormat::channels_last;
  /// Only one of this and `strides` may exceed 1.
  AxisSizes dilation_rate = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer depthwise_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer depthwise_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint depthwise_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Convolves each channel on its own. The weights are "kernel" [kernel_size..., channels,
/// depth_multiplier] and "bias" [channels * depth_multiplier].
class DepthwiseConv : public StockLayer<DepthwiseConvOptions, AffineLayer> {
 protected:
  DepthwiseConv(SpatialAxes axes, Options options);
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  SpatialAxes axes_;
};

class DepthwiseConv1D : public DepthwiseConv {
 public:
  explicit DepthwiseConv1D(Options options)
      : DepthwiseConv({"DepthwiseConv1D", 1}, std::move(options)) {}
};

class DepthwiseConv2D : public DepthwiseConv {
 public:
  explicit DepthwiseConv2D(Options options)
      : DepthwiseConv({"DepthwiseConv2D", 2}, std::move(options)) {}
};

struct SeparableConvOptions {
  Fields fields();

  /// At least 1.
  std::int64_t filters = 0;
  AxisSizes kernel_size = 0;
  AxisSizes strides = 1;
  Padding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  /// Only one of this and `strides` may exceed 1.
  AxisSizes dilation_rate = 1;
  /// At least 1.
  std::int64_t depth_multiplier = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer depthwise_initializer = initializers::glorot_uniform();
  Initializer pointwise_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer depthwise_regularizer{};
  Regularizer pointwise_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint depthwise_constraint{};
  Constraint pointwise_constraint{};
  Constraint bias_constraint{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// A depthwise convolution, and then one of size 1 that mixes the channels. The weights are
/// "depthwise_kernel" [kernel_size..., channels, depth_multiplier], "pointwise_kernel" [1...,
/// channels * depth_multiplier, filters] and "bias" [filters].
class SeparableConv : public StockLayer<SeparableConvOptions, AffineLayer> {
 public:
  /// Undefined until the layer is built.
  const Variable& depthwise_kernel() const { return depthwise_kernel_; }
  const Variable& pointwise_kernel() const { return kernel(); }

 protected:
  SeparableConv(SpatialAxes axes, Options options);
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  SpatialAxes axes_;
  Variable depthwise_kernel_;
};

class SeparableConv1D : public SeparableConv {
 public:
  explicit SeparableConv1D(Options options)
      : SeparableConv({"SeparableConv1D", 1}, std::move(options)) {}
};

class SeparableConv2D : public SeparableConv {
 public:
  explicit SeparableConv2D(Options options)
      : SeparableConv({"SeparableConv2D", 2}, std::move(options)) {}
};

}  // namespace tideflow
