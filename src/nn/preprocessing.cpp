#include "tideflow/nn/preprocessing.h"

#include <algorithm>

#include "nn/axis_values.h"
#include "runtime/apply.h"
#include "tideflow/data/dataset.h"
#include "tideflow/nn/axes_option.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/statistics.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

constexpr std::string_view kNormalization = "Normalization";

/// Unlike a plain cast, this keeps all the digits of a literal.
Tensor exactly_as(const Tensor& x, DType dtype) { return cast(x.adapted_to(dtype), dtype); }

/// As in Keras, plain lists of numbers will do for a tensor.
Tensor numbers_to_scale(const Nest& inputs, std::string_view layer) {
  Tensor x;
  composed(layer, [&] { read_option(inputs, x); });
  return x;
}

Nest number_if_scalar(const Tensor& x) {
  return x.rank() == 0 ? plain_option(exactly_as(x, float64)) : Nest(x);
}

Ints axes_with_statistics(const TensorSpec& input, const NormalizationOptions& options) {
  return options.axis.is_all() ? Ints() : axes_in(input, options.axis, kNormalization);
}

/// Joins the moments of batches by Chan's formula, which subtracts no large sums.
struct PooledMoments {
  void add(const Tensor& batch, const Ints& axes) {
    const auto added = static_cast<double>(shape_along(batch.shape(), axes).size());
    if (added == 0) return;
    const Moments of_batch = moments(batch, axes);
    count += added;
    const double share = added / count;
    const Tensor gap = of_batch.mean - mean;
    mean += share * gap;
    variance = (1 - share) * (variance + share * square(gap)) + share * of_batch.variance;
  }

  double count = 0;
  Tensor mean = scalar(0, float64);
  Tensor variance = scalar(0, float64);
};

}  // namespace

Fields RescalingOptions::fields() { return {required("scale", scale), {"offset", offset}}; }

Rescaling::Rescaling(RescalingOptions options) : StockLayer(std::move(options)) {
  if (!this->options().scale.defined() || !this->options().offset.defined()) {
    fail<ValueError>("Rescaling", "it needs a scale and an offset.");
  }
  set_supports_masking(true);
}

Config Rescaling::config() const {
  const EagerScope eager;
  return merged(StockLayer::config(), Nest::dict({{"scale", number_if_scalar(options().scale)},
                                                  {"offset", number_if_scalar(options().offset)}}));
}

Nest Rescaling::call(const Nest& inputs, const CallArguments& arguments) {
  reject_named(arguments);
  const Tensor x = numbers_to_scale(inputs, "Rescaling");
  return composed("Rescaling", [&] {
    return exactly_as(x, dtype()) * exactly_as(options().scale, dtype()) +
           exactly_as(options().offset, dtype());
  });
}

Fields NormalizationOptions::fields() {
  return {{"axis", axis}, {"mean", mean}, {"variance", variance}, {"invert", invert}};
}

Normalization::Normalization(NormalizationOptions options) : StockLayer(std::move(options)) {
  const Tensor& variance = this->options().variance;
  if (this->options().mean.defined() != variance.defined()) {
    fail<ValueError>(kNormalization, "give both mean and variance, or neither.");
  }
  const EagerScope eager;
  if (variance.defined() && !reduce_all(variance >= 0).item<bool>()) {
    fail<ValueError>(kNormalization, "the variance cannot be {}.", to_string(variance));
  }
  set_supports_masking(true);
}

void Normalization::on_build(const InputSpecs& inputs) {
  const TensorSpec input = inputs.specs().empty()
                               ? numbers_to_scale(inputs.structure(), kNormalization).spec()
                               : inputs.only();
  const Ints axes = axes_with_statistics(input, options());
  kept_ = shape_along(input.shape, axes);
  if (!kept_.is_known()) {
    fail<ShapeError>(kNormalization, "the sizes of {} along the axes {} must be known.", input,
                     Shape(axes));
  }
  Ints sizes(input.shape.rank(), 1);
  for (const std::int64_t axis : axes) sizes[axis] = input.shape[axis];
  spread_ = sizes;
  if (options().mean.defined()) return;
  mean_ = add_weight("mean", kept_, {.initializer = initializers::zeros(), .trainable = false});
  variance_ =
      add_weight("variance", kept_, {.initializer = initializers::ones(), .trainable = false});
  add_weight("count", {}, {.dtype = int64, .trainable = false});
}

Tensor Normalization::statistic(const Tensor& given, const Variable& adapted) const {
  if (!given.defined()) return adapted;
  return composed("Normalization's mean and variance",
                  [&] { return broadcast_to(exactly_as(given, dtype()), kept_); });
}

Tensor Normalization::mean() const {
  return built() ? reshape(statistic(options().mean, mean_), spread_) : Tensor();
}

Tensor Normalization::variance() const {
  return built() ? reshape(statistic(options().variance, variance_), spread_) : Tensor();
}

Nest Normalization::call(const Nest& inputs, const CallArguments& arguments) {
  constexpr double kLeastDeviation = 1e-7;
  reject_named(arguments);
  const Tensor x = exactly_as(numbers_to_scale(inputs, kNormalization), dtype());
  const Ints axes = axes_with_statistics(x.spec(), options());
  const auto spread = [&](const Tensor& values) {
    // The statistics of one column also serve a plain vector of its values.
    return kept_.size() == 1 ? reshape(values, {}) : spread_along(values, x, axes, kNormalization);
  };
  const Tensor centre = spread(statistic(options().mean, mean_));
  const Tensor deviation =
      spread(maximum(sqrt(statistic(options().variance, variance_)), kLeastDeviation));
  return options().invert ? centre + x * deviation : (x - centre) / deviation;
}

void Normalization::adapt(const Tensor& data) {
  // In pieces, so that the float64 copies stay small.
  constexpr std::int64_t kElementsAtOnce = 1 << 20;
  const Ints axes = axes_with_statistics(data.spec(), options());
  const std::int64_t pieces = data.shape().size() / kElementsAtOnce;
  const bool is_whole = pieces == 0 || (!axes.empty() && axes.front() == 0);
  const std::int64_t length = is_whole ? 1 : data.shape()[0];
  const std::int64_t step = is_whole ? 1 : std::max<std::int64_t>(length / pieces, 1);
  const Tensor exact = data.is_literal() ? data.adapted_to(float64) : data;
  std::int64_t start = 0;
  adapt([&]() -> std::optional<Tensor> {
    if (start >= length) return std::nullopt;
    start += step;
    return is_whole ? data : exact[Slice{start - step, start}];
  });
}

void Normalization::adapt(const data::Dataset& batches) {
  if (batches.cardinality() == data::kInfiniteCardinality) {
    fail<ValueError>(kNormalization, "it cannot adapt to an endless dataset. Use `take`.");
  }
  data::Iterator iterator(batches);
  adapt([&]() -> std::optional<Tensor> {
    const std::optional<Nest> element = iterator.next();
    if (!element) return std::nullopt;
    return (element->kind() == Nest::Kind::list ? element->at(0) : *element).tensor();
  });
}

void Normalization::adapt(const std::function<std::optional<Tensor>()>& next_batch) {
  if (options().mean.defined()) {
    fail<StateError>(kNormalization, "it was given its mean and variance, so it cannot adapt.");
  }
  PooledMoments pooled;
  while (const std::optional<Tensor> batch = next_batch()) {
    build_own_weights(batch->spec());
    const Ints axes = axes_with_statistics(batch->spec(), options());
    spread_along(mean_, *batch, axes, kNormalization);  // For its check of the sizes.
    composed(kNormalization, [&] {
      pooled.add(exactly_as(*batch, float64), axes_other_than(axes, batch->rank()));
    });
  }
  if (pooled.count == 0) fail<ValueError>(kNormalization, "there is no data to adapt to.");
  const Tensor variance = cast(pooled.variance, dtype());
  if (!reduce_all(is_finite(variance)).item<bool>()) {
    fail<ValueError>(kNormalization,
                     "the data holds NaN or infinity, and gives the variance {}. Fill in or drop "
                     "those values.",
                     to_string(variance));
  }
  mean_.assign(cast(pooled.mean, dtype()));
  variance_.assign(variance);
}

}  // namespace tideflow
