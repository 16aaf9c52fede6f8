#include "tideflow/nn/weightless.h"

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/random.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

Dims mask_shape(const Ints& noise_shape, const Tensor& x) {
  Dims shape;
  auto axis = -static_cast<std::int64_t>(noise_shape.size());
  for (const std::int64_t size : noise_shape) {
    shape.push_back(size == kUnknown ? dim(x, axis) : Dim(size));
    ++axis;
  }
  return shape;
}

}  // namespace

Nest Flatten::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (x.rank() == 0) fail<ShapeError>("Flatten", "it takes [batch, ...], but was given a scalar.");
  // -1 would be ambiguous for an empty batch.
  Dims features = dims(x);
  features.erase(features.begin());
  return reshape(x, {dim(x, 0), element_count(features)});
}

Activation::Activation(ActivationFunction activation, const LayerOptions& options)
    : Layer(options), activation_(std::move(activation)) {
  set_supports_masking(true);
}

Nest Activation::call(const Nest& inputs, const CallArguments& arguments) {
  return activation_(only_input(inputs, arguments));
}

Masking::Masking(double mask_value, const LayerOptions& options)
    : Layer(options), mask_value_(mask_value) {
  set_supports_masking(true);
}

Tensor Masking::kept_steps(const Tensor& x) const {
  return composed("Masking", [&] { return reduce_any(not_equal(x, mask_value_), -1); });
}

Nest Masking::compute_mask(const Nest& inputs, const Nest& /*mask*/) const {
  return kept_steps(inputs.tensor());
}

Nest Masking::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  const Tensor mask = kept_steps(x);
  return with_mask(where(expand_dims(mask, -1), x, 0), mask);
}

Dropout::Dropout(DropoutLayerOptions options)
    : Layer({options.name, options.dtype}), options_(std::move(options)) {
  set_supports_masking(true);
  if (options_.rate >= 0 && options_.rate < 1) return;
  fail<ValueError>("Dropout", "rate must lie in [0, 1), but is {}.", options_.rate);
}

Nest Dropout::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (!arguments.is_training() || options_.rate == 0) return x;
  DropoutOptions mask;
  if (options_.noise_shape) mask.noise_shape = mask_shape(*options_.noise_shape, x);
  return dropout(x, options_.rate, mask, options_.seed);
}

}  // namespace tideflow
