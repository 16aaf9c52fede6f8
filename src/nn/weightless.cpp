#include "tideflow/nn/weightless.h"

#include "ops/rows.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

Dims mask_shape(const Shape& noise_shape, const Tensor& x) {
  Dims shape;
  int axis = -noise_shape.rank();
  for (const std::int64_t size : noise_shape) {
    shape.push_back(size == kUnknown ? dim(x, axis) : Dim(size));
    ++axis;
  }
  return shape;
}

}  // namespace

Fields FlattenOptions::fields() { return {{"data_format", data_format}}; }

Nest Flatten::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (x.rank() == 0) fail<ShapeError>("Flatten", "it takes [batch, ...], but was given a scalar.");
  // -1 would be ambiguous for an empty batch.
  const Dim features = element_count(row_dims(x));
  const bool moves_channels = options().data_format == DataFormat::channels_first && x.rank() > 2;
  return reshape(moves_channels ? move_axis(x, 1, -1) : x, {dim(x, 0), features});
}

Fields ActivationOptions::fields() { return {required("activation", activation)}; }

Activation::Activation(Options options) : StockLayer(std::move(options)) {
  set_supports_masking(true);
}

Nest Activation::call(const Nest& inputs, const CallArguments& arguments) {
  return options().activation(only_input(inputs, arguments));
}

Fields MaskingOptions::fields() { return {{"mask_value", mask_value}}; }

Masking::Masking(Options options) : StockLayer(std::move(options)) { set_supports_masking(true); }

Tensor Masking::kept_steps(const Tensor& x) const {
  return composed("Masking", [&] { return reduce_any(not_equal(x, options().mask_value), -1); });
}

Nest Masking::compute_mask(const Nest& inputs, const Nest& /*mask*/) const {
  return kept_steps(inputs.tensor());
}

Nest Masking::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  const Tensor mask = kept_steps(x);
  return with_mask(where(expand_dims(mask, -1), x, 0), mask);
}

Fields DropoutLayerOptions::fields() {
  return {required("rate", rate), {"noise_shape", noise_shape}, {"seed", seed}};
}

Dropout::Dropout(Options options) : StockLayer(std::move(options)) {
  require_rate("Dropout", "rate", this->options().rate);
  set_supports_masking(true);
}

Nest Dropout::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (options().rate == 0 || !arguments.is_training()) return x;
  DropoutOptions mask;
  if (options().noise_shape) mask.noise_shape = mask_shape(*options().noise_shape, x);
  return dropout(x, options().rate, mask, options().seed);
}

}  // namespace tideflow
