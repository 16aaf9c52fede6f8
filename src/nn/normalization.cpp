#include "tideflow/nn/normalization.h"

#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::string_view kLayerNormalization = "LayerNormalization";

Shape sizes_along(const Shape& shape, const Ints& axes) {
  Ints sizes;
  for (const std::int64_t axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

/// `weight`, shaped to broadcast along `axes` of `x`.
Tensor lined_up(const Variable& weight, const Tensor& x, const Ints& axes) {
  if (!sizes_along(x.shape(), axes).is_compatible_with(weight.shape())) {
    fail<ShapeError>(kLayerNormalization, "it was built to normalise sizes {}, but was given {}.",
                     weight.shape(), x.spec());
  }
  Ints sizes(x.rank() - axes.front(), 1);
  if (sizes.size() == axes.size()) return weight;
  for (int i = 0; i < weight.shape().rank(); ++i) sizes[axes[i] - axes.front()] = weight.shape()[i];
  return reshape(weight, sizes);
}

}  // namespace

LayerNormalization::LayerNormalization(LayerNormalizationOptions options)
    : Layer({options.name, options.dtype, options.trainable}), options_(std::move(options)) {
  if (!(options_.epsilon >= 0)) {
    fail<ValueError>(kLayerNormalization, "epsilon cannot be {}.", options_.epsilon);
  }
  if (options_.rms_scaling) {
    options_.center = false;
    options_.scale = true;
  }
  set_supports_masking(true);
}

Ints LayerNormalization::axes_of(const TensorSpec& input) const {
  Ints axes =
      composed(kLayerNormalization, [&] { return options_.axis.resolve(input.shape.rank()); });
  if (axes.empty()) fail<ValueError>(kLayerNormalization, "it needs at least one axis.");
  return axes;
}

void LayerNormalization::on_build(const InputSpecs& inputs) {
  const Shape shape = sizes_along(inputs.only().shape, axes_of(inputs.only()));
  if (options_.scale) gamma_ = add_weight("gamma", shape, {options_.gamma_initializer});
  if (options_.center) beta_ = add_weight("beta", shape, {options_.beta_initializer});
}

Nest LayerNormalization::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& given = only_input(inputs, arguments);
  const Tensor x = is_floating(given.dtype()) ? given : cast(given, dtype());
  const Ints axes = axes_of(x.spec());
  // The variance of centred values stays accurate when the mean is large.
  const Tensor centred = x - reduce_mean(x, axes, true);
  Tensor y = (options_.rms_scaling ? x : centred) *
             rsqrt(reduce_mean(square(centred), axes, true) + options_.epsilon);
  if (options_.scale) y *= lined_up(gamma_, x, axes);
  if (options_.center) y += lined_up(beta_, x, axes);
  return y;
}

}  // namespace tideflow
