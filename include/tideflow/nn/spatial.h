// Layers for images, which are shaped [batch, height, width, channels].
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/affine.h"
#include "tideflow/ops/padding.h"

namespace tideflow {

/// A positive size along each spatial axis: `3` or `{3, 5}`.
struct Size2D {
  Size2D(std::int64_t both) : height(both), width(both) {}
  Size2D(std::int64_t height, std::int64_t width) : height(height), width(width) {}

  std::int64_t height;
  std::int64_t width;
};

struct Conv2DOptions {
  /// At least 1, and a multiple of `groups`.
  std::int64_t filters = 0;
  Size2D kernel_size = 0;
  Size2D strides = 1;
  Padding padding = Padding::valid;
  /// Only one of this and `strides` may exceed 1.
  Size2D dilation_rate = 1;
  /// Splits the channels into groups that each feed their own share of the filters.
  std::int64_t groups = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Maps images to [batch, new height, new width, filters]: `activation(conv2d(x, kernel) + bias)`.
/// The first call creates "kernel" [kernel height, kernel width, channels / groups, filters] and
/// "bias" [filters]; a later call with other channels throws ShapeError.
class Conv2D : public AffineLayer {
 public:
  explicit Conv2D(Conv2DOptions options);

  const Conv2DOptions& options() const { return options_; }

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "conv2d"; }

 private:
  Conv2DOptions options_;
};

struct Pooling2DOptions {
  Size2D pool_size = 2;
  /// By default `pool_size`.
  std::optional<Size2D> strides{};
  Padding padding = Padding::valid;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// The largest element of each window, as by `max_pool2d`.
class MaxPooling2D : public Layer {
 public:
  explicit MaxPooling2D(Pooling2DOptions options = {});

  const Pooling2DOptions& options() const { return options_; }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "max_pooling2d"; }

 private:
  Pooling2DOptions options_;
};

/// The mean of each window, as by `avg_pool2d`.
class AveragePooling2D : public Layer {
 public:
  explicit AveragePooling2D(Pooling2DOptions options = {});

  const Pooling2DOptions& options() const { return options_; }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "average_pooling2d"; }

 private:
  Pooling2DOptions options_;
};

struct GlobalPooling2DOptions {
  /// Gives [batch, 1, 1, channels].
  bool keepdims = false;
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// The mean of each channel: maps images to [batch, channels].
class GlobalAveragePooling2D : public Layer {
 public:
  explicit GlobalAveragePooling2D(const GlobalPooling2DOptions& options = {});

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "global_average_pooling2d"; }

 private:
  bool keepdims_;
};

}  // namespace tideflow
