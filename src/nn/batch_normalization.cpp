#include "tideflow/nn/batch_normalization.h"

#include "distribute/collectives.h"
#include "nn/axis_values.h"
#include "nn/masking.h"
#include "nn/named_arguments.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "runtime/thread_state.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/variables.h"

namespace tideflow {
namespace {

constexpr std::string_view kBatchNormalization = "BatchNormalization";

/// How many real elements a sum of `x` over `axes` has. `is_real` may be undefined.
Tensor count_of_real(const Tensor& x, const Tensor& is_real, const Ints& axes) {
  Dims sizes = dims(x);
  if (is_real.defined()) {
    for (const std::int64_t axis : axes)
      sizes[axis] = dim(x, axis) / max_dim(dim(is_real, axis), 1);
  }
  Dim repeats = 1;
  for (const std::int64_t axis : axes) repeats = repeats * sizes[axis];
  const Tensor count = cast(repeats.tensor(), x.dtype());
  return is_real.defined() ? count * reduce_sum(cast(is_real, x.dtype()), axes) : count;
}

}  // namespace

Fields BatchNormalizationOptions::fields() {
  return {{"axis", axis},
          {"momentum", momentum},
          {"epsilon", epsilon},
          {"center", center},
          {"scale", scale},
          {"beta_initializer", beta_initializer},
          {"gamma_initializer", gamma_initializer},
          {"moving_mean_initializer", moving_mean_initializer},
          {"moving_variance_initializer", moving_variance_initializer},
          {"beta_regularizer", beta_regularizer},
          {"gamma_regularizer", gamma_regularizer},
          {"beta_constraint", beta_constraint},
          {"gamma_constraint", gamma_constraint},
          Field::only("renorm", to_option(false)),
          Field::only("renorm_clipping"),
          Field::only("renorm_momentum", to_option(0.99)),
          {"synchronized", synchronized}};
}

BatchNormalization::BatchNormalization(BatchNormalizationOptions options)
    : StockLayer(std::move(options)) {
  require_share(kBatchNormalization, "momentum", this->options().momentum);
  require_zero_or_more(kBatchNormalization, "epsilon", this->options().epsilon);
  set_supports_masking(true);
}

void BatchNormalization::on_build(const InputSpecs& inputs) {
  const Options& given = options();
  const TensorSpec& input = inputs.only();
  const Shape shape = shape_along(input.shape, axes_in(input, given.axis, kBatchNormalization));
  if (given.scale) {
    gamma_ = add_weight("gamma", shape,
                        {given.gamma_initializer, given.gamma_regularizer, given.gamma_constraint});
  }
  if (given.center) {
    beta_ = add_weight("beta", shape,
                       {given.beta_initializer, given.beta_regularizer, given.beta_constraint});
  }
  moving_mean_ = add_weight("moving_mean", shape,
                            {.initializer = given.moving_mean_initializer, .trainable = false});
  moving_variance_ =
      add_weight("moving_variance", shape,
                 {.initializer = given.moving_variance_initializer, .trainable = false});
}

Nest BatchNormalization::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  const Tensor mask = take_tensor_argument(kBatchNormalization, others, "mask");
  const Tensor x = cast(only_input(inputs, others), dtype());
  const Ints axis = axes_in(x.spec(), options().axis, kBatchNormalization);
  const auto spread = [&](const Tensor& v) {
    return spread_along(v, x, axis, kBatchNormalization);
  };
  // This also checks the size, before anything is assigned.
  const Tensor mean = spread(moving_mean_);
  if (thread_state().assumes_trainable.value_or(trainable()) && arguments.is_training())
    return normalize_by_batch(x, mask, axis);
  const Tensor gain = spread(gain_for(moving_variance_));
  const Tensor y = (x - mean) * gain;
  return options().center ? y + spread(beta_) : y;
}

Tensor BatchNormalization::gain_for(const Tensor& variance) const {
  const Tensor gain = rsqrt(variance + options().epsilon);
  return options().scale ? gain * gamma_ : gain;
}

Tensor BatchNormalization::normalize_by_batch(const Tensor& x, const Tensor& mask,
                                              const Ints& axis) const {
  const auto spread = [&](const Tensor& v) {
    return spread_along(v, x, axis, kBatchNormalization);
  };
  const Ints others = axes_other_than(axis, x.rank());
  const Tensor is_real = mask.defined() ? mask_over(mask, x, kBatchNormalization) : Tensor();
  const auto real = [&](const Tensor& v) { return mask.defined() ? where(is_real, v, 0) : v; };
  const std::string purpose = "normalizing a batch";
  const Tensors sums = distribute::sum_over_replicas(
      purpose, {reduce_sum(real(x), others), count_of_real(x, is_real, others)});
  const Tensor& count = sums[1];
  const Tensor divisor = maximum(count, 1);

  // The data is centred by a constant, and the mean's gradient flows through `drift`, which is
  // zero. Every derivative is exact, and the backward pass needs two sums over the data, not three.
  const Tensor mean = sums[0] / divisor;
  const Tensor shift = stop_gradient(mean);
  const Tensor drift = mean - shift;
  const Tensor centred = x - spread(shift);
  const Tensor squares = reduce_sum(square(real(centred)), others);
  const Tensor variance =
      distribute::sum_over_replicas(purpose, {squares})[0] / divisor - square(drift);

  const Tensor rate = (1 - options().momentum) * minimum(count, 1);
  assign_add(moving_mean_, rate * (shift - moving_mean_));
  assign_add(moving_variance_, rate * (stop_gradient(variance) - moving_variance_));

  const Tensor gain = gain_for(variance);
  const Tensor offset = options().center ? beta_ - drift * gain : -drift * gain;
  return centred * spread(gain) + spread(offset);
}

Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           const Tensor& offset, const Tensor& scale, const Tensor& epsilon) {
  return composed("batch_normalization", [&] {
    Tensor gain = rsqrt(variance.adapted_to(x.dtype()) + epsilon);
    if (scale.defined()) gain *= scale;
    const Tensor y = (x - mean) * gain;
    return offset.defined() ? y + offset : y;
  });
}

}  // namespace tideflow
