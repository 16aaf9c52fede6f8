#include "tideflow/nn/group_normalization.h"

#include "nn/axis_values.h"
#include "ops/definition.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/nn/axes_option.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::string_view kGroupNormalization = "GroupNormalization";

}  // namespace

Fields GroupNormalizationOptions::fields() {
  return {{"groups", groups},
          {"axis", axis},
          {"epsilon", epsilon},
          {"center", center},
          {"scale", scale},
          {"beta_initializer", beta_initializer},
          {"gamma_initializer", gamma_initializer},
          {"beta_regularizer", beta_regularizer},
          {"gamma_regularizer", gamma_regularizer},
          {"beta_constraint", beta_constraint},
          {"gamma_constraint", gamma_constraint}};
}

GroupNormalization::GroupNormalization(GroupNormalizationOptions options)
    : StockLayer(std::move(options)) {
  if (const std::int64_t groups = this->options().groups; groups < 1 && groups != -1) {
    fail<ValueError>(kGroupNormalization, "groups must be positive or -1, but is {}.", groups);
  }
  require_zero_or_more(kGroupNormalization, "epsilon", this->options().epsilon);
  set_supports_masking(true);
}

std::int64_t GroupNormalization::channel_axis(const TensorSpec& input) const {
  const std::int64_t axis = axes_in(input, options().axis, kGroupNormalization).front();
  if (axis > 0) return axis;
  fail<ShapeError>(kGroupNormalization, "axis {} of {} is the batch, and cannot hold the channels.",
                   options().axis, input);
}

void GroupNormalization::on_build(const InputSpecs& inputs) {
  const Options& given = options();
  channels_ = inputs.only().shape[channel_axis(inputs.only())];
  if (channels_ < 1 || channels_ % given.groups != 0) {
    fail<ShapeError>(kGroupNormalization,
                     "axis {} of {} must have a known size that groups = {} divides.", given.axis,
                     inputs.only(), given.groups);
  }
  if (given.scale) {
    gamma_ = add_weight("gamma", {channels_},
                        {given.gamma_initializer, given.gamma_regularizer, given.gamma_constraint});
  }
  if (given.center) {
    beta_ = add_weight("beta", {channels_},
                       {given.beta_initializer, given.beta_regularizer, given.beta_constraint});
  }
}

Nest GroupNormalization::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& given = only_input(inputs, arguments);
  const Tensor x = is_floating(given.dtype()) ? given : cast(given, dtype());
  const std::int64_t axis = channel_axis(x.spec());
  if (!may_equal(x.shape()[axis], channels_)) {
    fail<ShapeError>(kGroupNormalization, "it was built for {} channels, but was given {}.",
                     channels_, x.spec());
  }
  const std::int64_t groups = options().groups == -1 ? channels_ : options().groups;
  const Ints split_channels = {groups, channels_ / groups};
  Dims sizes = dims(x);
  sizes.insert(sizes.erase(sizes.begin() + axis), split_channels.begin(), split_channels.end());
  const Tensor grouped = reshape(x, sizes);
  const auto spread = [&](const Tensor& weight) {
    return spread_along(reshape(weight, split_channels), grouped, {axis, axis + 1},
                        kGroupNormalization);
  };

  const Ints within = axes_other_than({0, axis}, grouped.rank());
  const Tensor centred = grouped - reduce_mean(grouped, within, true);
  Tensor gain = rsqrt(reduce_mean(square(centred), within, true) + options().epsilon);
  if (options().scale) gain *= spread(gamma_);
  const Tensor y = centred * gain;
  return reshape(options().center ? y + spread(beta_) : y, dims(x));
}

Fields UnitNormalizationOptions::fields() { return {{"axis", axis}}; }

UnitNormalization::UnitNormalization(UnitNormalizationOptions options)
    : StockLayer(std::move(options)) {
  set_supports_masking(true);
}

Nest UnitNormalization::call(const Nest& inputs, const CallArguments& arguments) {
  constexpr double kLeastSquaredLength = 1e-24;
  const Tensor& x = only_input(inputs, arguments);
  return l2_normalize(is_floating(x.dtype()) ? x : cast(x, dtype()),
                      axes_in(x.spec(), options().axis, "UnitNormalization"), kLeastSquaredLength);
}

}  // namespace tideflow
