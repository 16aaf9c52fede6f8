#include "tideflow/nn/spatial.h"

#include <algorithm>

#include "runtime/apply.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/pooling.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

Ints as_ints(const Size2D& size) { return {size.height, size.width}; }

bool exceeds_one(const Size2D& size) { return std::max(size.height, size.width) > 1; }

void require_positive(std::string_view layer, std::string_view option, const Size2D& size) {
  if (size.height > 0 && size.width > 0) return;
  fail<ValueError>(layer, "{} must be positive, but is ({}, {}).", option, size.height, size.width);
}

void require_images(std::string_view layer, const TensorSpec& input) {
  if (input.shape.rank() == 4) return;
  fail<ShapeError>(layer,
                   "it takes [batch, height, width, channels], but was given {}. Grey images need "
                   "a last axis of size 1.",
                   input);
}

void check_pooling(std::string_view layer, const Pooling2DOptions& options) {
  require_positive(layer, "pool_size", options.pool_size);
  if (options.strides) require_positive(layer, "strides", *options.strides);
}

PoolOptions windows_of(const Pooling2DOptions& options) {
  return {.window = as_ints(options.pool_size),
          .strides = as_ints(options.strides.value_or(options.pool_size)),
          .padding = options.padding};
}

}  // namespace

Conv2D::Conv2D(Conv2DOptions options)
    : Layer({options.name, options.dtype, options.trainable}), options_(std::move(options)) {
  if (options_.filters < 1 || options_.groups < 1 || options_.filters % options_.groups != 0) {
    fail<ValueError>("Conv2D", "filters ({}) must be a positive multiple of groups ({}).",
                     options_.filters, options_.groups);
  }
  require_positive("Conv2D", "kernel_size", options_.kernel_size);
  require_positive("Conv2D", "strides", options_.strides);
  require_positive("Conv2D", "dilation_rate", options_.dilation_rate);
  if (exceeds_one(options_.strides) && exceeds_one(options_.dilation_rate)) {
    fail<ValueError>("Conv2D", "only one of strides and dilation_rate may exceed 1.");
  }
}

void Conv2D::on_build(const InputSpecs& inputs) {
  const TensorSpec& input = inputs.only();
  require_images("Conv2D", input);
  const std::int64_t channels = input.shape[-1];
  if (channels == kUnknown || channels % options_.groups != 0) {
    fail<ShapeError>("Conv2D", "the channels of {} must be a known multiple of groups ({}).", input,
                     options_.groups);
  }
  const auto [height, width] = options_.kernel_size;
  kernel_ = add_weight("kernel", {height, width, channels / options_.groups, options_.filters},
                       {options_.kernel_initializer});
  if (options_.use_bias)
    bias_ = add_weight("bias", {options_.filters}, {options_.bias_initializer});
}

Nest Conv2D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  require_images("Conv2D", x.spec());
  // `conv2d` would take a multiple of the channels for more groups.
  const std::int64_t channels = kernel_.shape()[2] * options_.groups;
  if (x.shape()[-1] != channels && x.shape()[-1] != kUnknown) {
    fail<ShapeError>("Conv2D", "it was built for {} channels, but was given {}.", channels,
                     x.spec());
  }
  const Tensor y = conv2d(cast(x, dtype()), kernel_,
                          {.strides = as_ints(options_.strides),
                           .padding = options_.padding,
                           .dilations = as_ints(options_.dilation_rate)});
  return options_.activation(options_.use_bias ? bias_add(y, bias_) : y);
}

MaxPooling2D::MaxPooling2D(Pooling2DOptions options)
    : Layer({options.name, options.dtype}), options_(std::move(options)) {
  check_pooling("MaxPooling2D", options_);
}

Nest MaxPooling2D::call(const Nest& inputs, const CallArguments& arguments) {
  return max_pool2d(only_input(inputs, arguments), windows_of(options_));
}

AveragePooling2D::AveragePooling2D(Pooling2DOptions options)
    : Layer({options.name, options.dtype}), options_(std::move(options)) {
  check_pooling("AveragePooling2D", options_);
}

Nest AveragePooling2D::call(const Nest& inputs, const CallArguments& arguments) {
  return avg_pool2d(only_input(inputs, arguments), windows_of(options_));
}

GlobalAveragePooling2D::GlobalAveragePooling2D(const GlobalPooling2DOptions& options)
    : Layer({options.name, options.dtype}), keepdims_(options.keepdims) {}

Nest GlobalAveragePooling2D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  require_images("GlobalAveragePooling2D", x.spec());
  return reduce_mean(is_floating(x.dtype()) ? x : cast(x, dtype()), {1, 2}, keepdims_);
}

}  // namespace tideflow
