#include "tideflow/nn/pooling.h"

#include "nn/named_arguments.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/pooling.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

PoolingOptions checked_pooling(const SpatialAxes& axes, PoolingOptions options) {
  options.pool_size = axes.for_each("pool_size", options.pool_size);
  options.strides =
      options.strides.empty() ? options.pool_size : axes.for_each("strides", options.strides);
  return options;
}

template <class Stock>
Tensor pooling_input(const Stock& layer, const SpatialAxes& axes, const Tensor& x) {
  return axes.to_channels_last(is_floating(x.dtype()) ? x : cast(x, layer.dtype()),
                               layer.options().data_format);
}

Tensor mean_of_unmasked(std::string_view layer, const Tensor& x, const Tensor& mask,
                        bool keepdims) {
  if (!mask.shape().is_compatible_with({x.shape()[0], x.shape()[1]})) {
    fail<ShapeError>(layer, "the mask must be [batch, time] for {}, but is {}.", x.spec(),
                     mask.spec());
  }
  const Tensor kept = expand_dims(cast(mask, boolean), -1);
  return divide_no_nan(reduce_sum(where(kept, x, 0), 1, keepdims),
                       reduce_sum(cast(kept, x.dtype()), 1, keepdims));
}

}  // namespace

Fields PoolingOptions::fields() {
  return {{"pool_size", pool_size},
          {"strides", strides},
          {"padding", padding},
          {"data_format", data_format}};
}

Pooling::Pooling(SpatialAxes axes, Options options, PoolingKind kind)
    : StockLayer(checked_pooling(axes, std::move(options))), axes_(axes), kind_(kind) {}

Nest Pooling::call(const Nest& inputs, const CallArguments& arguments) {
  const auto largest = axes_.count == 1 ? max_pool1d : max_pool2d;
  const auto mean = axes_.count == 1 ? avg_pool1d : avg_pool2d;
  const Tensor y = (kind_ == PoolingKind::max ? largest : mean)(
      pooling_input(*this, axes_, only_input(inputs, arguments)),
      {.window = options().pool_size, .strides = options().strides, .padding = options().padding});
  return from_channels_last(y, options().data_format);
}

Fields GlobalPoolingOptions::fields() {
  return {{"data_format", data_format}, {"keepdims", keepdims}};
}

GlobalPooling::GlobalPooling(SpatialAxes axes, Options options, PoolingKind kind)
    : StockLayer(std::move(options)), axes_(axes), kind_(kind) {}

Nest GlobalPooling::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  const Tensor mask =
      GlobalPooling::takes_mask() ? take_tensor_argument(axes_.layer, others, "mask") : Tensor();
  const Tensor x = pooling_input(*this, axes_, only_input(inputs, others));
  const bool keepdims = options().keepdims;
  const auto reduce = kind_ == PoolingKind::max ? reduce_max : reduce_mean;
  const Tensor y = mask.defined() ? mean_of_unmasked(axes_.layer, x, mask, keepdims)
                                  : reduce(x, axes_.count == 1 ? Ints{1} : Ints{1, 2}, keepdims);
  return keepdims ? from_channels_last(y, options().data_format) : y;
}

}  // namespace tideflow
