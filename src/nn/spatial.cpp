#include "tideflow/nn/spatial.h"

#include "nn/convolution_checks.h"
#include "runtime/apply.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/pooling.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

Ints as_ints(const Size2D& size) { return {size.height, size.width}; }

void require_images(std::string_view layer, const TensorSpec& input) {
  if (input.shape.rank() == 4) return;
  fail<ShapeError>(layer,
                   "it takes [batch, height, width, channels], but was given {}. Grey images need "
                   "a last axis of size 1.",
                   input);
}

void check_pooling(std::string_view layer, const Pooling2DOptions& options) {
  require_positive(layer, "pool_size", as_ints(options.pool_size));
  if (options.strides) require_positive(layer, "strides", as_ints(*options.strides));
}

PoolOptions windows_of(const Pooling2DOptions& options) {
  return {.window = as_ints(options.pool_size),
          .strides = as_ints(options.strides.value_or(options.pool_size)),
          .padding = options.padding};
}

}  // namespace

Conv2D::Conv2D(Conv2DOptions options) : AffineLayer(options), options_(std::move(options)) {
  require_whole_groups("Conv2D", options_.filters, options_.groups);
  require_sound_windows("Conv2D", as_ints(options_.kernel_size), as_ints(options_.strides),
                        as_ints(options_.dilation_rate));
}

void Conv2D::on_build(const InputSpecs& inputs) {
  require_images("Conv2D", inputs.only());
  const auto [height, width] = options_.kernel_size;
  add_kernel_and_bias({height, width, channels_per_group("Conv2D", inputs.only(), options_.groups),
                       options_.filters});
}

Nest Conv2D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  require_images("Conv2D", x.spec());
  require_channels("Conv2D", x.spec(), kernel().shape()[-2] * options_.groups);
  return activate(conv2d(cast(x, dtype()), kernel(),
                         {.strides = as_ints(options_.strides),
                          .padding = options_.padding,
                          .dilations = as_ints(options_.dilation_rate)}));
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
