#include "tideflow/nn/normalization.h"

#include "nn/axis_values.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/nn/axes_option.h"
#include "tideflow/ops/math.h"

namespace tideflow {
namespace {

constexpr std::string_view kLayerNormalization = "LayerNormalization";

}  // namespace

Fields LayerNormalizationOptions::fields() {
  return {{"axis", axis},
          {"epsilon", epsilon},
          {"center", center},
          {"scale", scale},
          {"beta_initializer", beta_initializer},
          {"gamma_initializer", gamma_initializer},
          {"beta_regularizer", beta_regularizer},
          {"gamma_regularizer", gamma_regularizer},
          {"beta_constraint", beta_constraint},
          {"gamma_constraint", gamma_constraint},
          {"rms_scaling", rms_scaling}};
}

LayerNormalization::LayerNormalization(Options options) : StockLayer(std::move(options)) {
  require_zero_or_more(kLayerNormalization, "epsilon", this->options().epsilon);
  set_supports_masking(true);
}

Ints LayerNormalization::axes_of(const TensorSpec& input) const {
  Ints axes = axes_in(input, options().axis, kLayerNormalization);
  if (axes.empty()) fail<ValueError>(kLayerNormalization, "it needs at least one axis.");
  return axes;
}

void LayerNormalization::on_build(const InputSpecs& inputs) {
  const Shape shape = shape_along(inputs.only().shape, axes_of(inputs.only()));
  const Options& given = options();
  if (given.scale || given.rms_scaling) {
    gamma_ = add_weight("gamma", shape,
                        {given.gamma_initializer, given.gamma_regularizer, given.gamma_constraint});
  }
  if (given.center && !given.rms_scaling) {
    beta_ = add_weight("beta", shape,
                       {given.beta_initializer, given.beta_regularizer, given.beta_constraint});
  }
}

Nest LayerNormalization::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& given = only_input(inputs, arguments);
  const Tensor x = is_floating(given.dtype()) ? given : cast(given, dtype());
  const Ints axes = axes_of(x.spec());
  // The variance of centred values stays accurate when the mean is large.
  const Tensor centred = x - reduce_mean(x, axes, true);
  Tensor y = (options().rms_scaling ? x : centred) *
             rsqrt(reduce_mean(square(centred), axes, true) + options().epsilon);
  if (gamma_.defined()) y *= spread_along(gamma_, x, axes, kLayerNormalization);
  if (beta_.defined()) y += spread_along(beta_, x, axes, kLayerNormalization);
  return y;
}

}  // namespace tideflow
