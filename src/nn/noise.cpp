#include "tideflow/nn/noise.h"

#include <cmath>

#include "nn/recurrent.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"

namespace tideflow {
namespace {

template <class Options>
Tensor without_random_channels(const Tensor& x, std::int64_t axis, const Options& options) {
  if (options.rate == 0) return x;
  Dims channels = Ints(x.rank(), 1);
  channels.front() = dim(x, 0);
  channels[axis] = dim(x, axis);
  return dropout(x, options.rate, {.noise_shape = channels}, options.seed);
}

}  // namespace

Fields GaussianNoiseOptions::fields() { return {required("stddev", stddev), {"seed", seed}}; }

GaussianNoise::GaussianNoise(GaussianNoiseOptions options) : StockLayer(std::move(options)) {
  require_zero_or_more("GaussianNoise", "stddev", this->options().stddev);
  set_supports_masking(true);
}

Nest GaussianNoise::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (options().stddev == 0 || !arguments.is_training()) return x;
  return x +
         random::normal(dims(x), {.stddev = options().stddev, .dtype = x.dtype()}, options().seed);
}

Fields NoiseRateOptions::fields() { return {required("rate", rate), {"seed", seed}}; }

GaussianDropout::GaussianDropout(NoiseRateOptions options) : StockLayer(std::move(options)) {
  require_rate("GaussianDropout", "rate", this->options().rate);
  set_supports_masking(true);
}

Nest GaussianDropout::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  const double rate = options().rate;
  if (rate == 0 || !arguments.is_training()) return x;
  const double stddev = std::sqrt(rate / (1 - rate));
  return x *
         random::normal(dims(x), {.mean = 1, .stddev = stddev, .dtype = x.dtype()}, options().seed);
}

SpatialDropout1D::SpatialDropout1D(NoiseRateOptions options) : StockLayer(std::move(options)) {
  require_rate("SpatialDropout1D", "rate", this->options().rate);
  set_supports_masking(true);
}

Nest SpatialDropout1D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  SpatialAxes{"SpatialDropout1D", 1}.channels_of(x.spec(), DataFormat::channels_last);
  return arguments.is_training() ? without_random_channels(x, 2, options()) : x;
}

Fields SpatialDropout2DOptions::fields() {
  return {required("rate", rate), {"data_format", data_format}, {"seed", seed}};
}

SpatialDropout2D::SpatialDropout2D(SpatialDropout2DOptions options)
    : StockLayer(std::move(options)) {
  require_rate("SpatialDropout2D", "rate", this->options().rate);
  set_supports_masking(true);
}

Nest SpatialDropout2D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  const DataFormat format = options().data_format;
  SpatialAxes{"SpatialDropout2D", 2}.channels_of(x.spec(), format);
  const std::int64_t axis = format == DataFormat::channels_first ? 1 : 3;
  return arguments.is_training() ? without_random_channels(x, axis, options()) : x;
}

Fields ActivityRegularizationOptions::fields() { return {{"l1", l1}, {"l2", l2}}; }

ActivityRegularization::ActivityRegularization(ActivityRegularizationOptions options)
    : StockLayer(std::move(options)),
      penalty_(regularizers::l1_l2(this->options().l1, this->options().l2)) {
  set_supports_masking(true);
}

Nest ActivityRegularization::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  const Dim batch = batch_size_of(inputs, "ActivityRegularization");
  add_loss(divide_no_nan(penalty_(x), cast(batch.tensor(), x.dtype())));
  return x;
}

}  // namespace tideflow
