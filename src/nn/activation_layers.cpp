#include "tideflow/nn/activation_layers.h"

#include "nn/axis_values.h"
#include "nn/masking.h"
#include "nn/named_arguments.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/nn/activations.h"
#include "tideflow/nn/axes_option.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

Tensor softmax_where(const Tensor& x, const Tensor& allowed, std::int64_t axis) {
  return allowed.defined() ? masked_softmax(x, allowed, axis) : softmax(x, axis);
}

/// Moves `axes` to the end and joins them.
Tensor joint_softmax(const Tensor& x, const Tensor& allowed, const Ints& axes) {
  Ints order = axes_other_than(axes, x.rank());
  order.insert(order.end(), axes.begin(), axes.end());
  Ints back(order.size());
  for (int i = 0; i < x.rank(); ++i) back[order[i]] = i;

  const Tensor moved = transpose(x, order);
  const Dims sizes = dims(moved);
  const auto first = sizes.end() - std::ssize(axes);
  const Dims rows = {element_count(std::vector(sizes.begin(), first)),
                     element_count(std::vector(first, sizes.end()))};
  const Tensor allowed_rows =
      allowed.defined() ? reshape(transpose(broadcast_to(allowed, dims(x)), order), rows) : allowed;
  return transpose(reshape(softmax_where(reshape(moved, rows), allowed_rows, -1), sizes), back);
}

}  // namespace

Fields ReLUOptions::fields() {
  return {{"max_value", max_value}, {"negative_slope", negative_slope}, {"threshold", threshold}};
}

ReLU::ReLU(ReLUOptions options) : StockLayer(std::move(options)) {
  require_zero_or_more("ReLU", "max_value", this->options().max_value.value_or(0));
  require_zero_or_more("ReLU", "negative_slope", this->options().negative_slope);
  require_zero_or_more("ReLU", "threshold", this->options().threshold);
  set_supports_masking(true);
}

Nest ReLU::call(const Nest& inputs, const CallArguments& arguments) {
  return activations::relu(only_input(inputs, arguments),
                           {options().negative_slope, options().max_value, options().threshold});
}

Fields LeakyReLUOptions::fields() { return {{"negative_slope", negative_slope}}; }

LeakyReLU::LeakyReLU(LeakyReLUOptions options) : StockLayer(std::move(options)) {
  require_zero_or_more("LeakyReLU", "negative_slope", this->options().negative_slope);
  set_supports_masking(true);
}

Nest LeakyReLU::call(const Nest& inputs, const CallArguments& arguments) {
  return leaky_relu(only_input(inputs, arguments), options().negative_slope);
}

Fields PReLUOptions::fields() {
  return {{"alpha_initializer", alpha_initializer},
          {"alpha_regularizer", alpha_regularizer},
          {"alpha_constraint", alpha_constraint},
          {"shared_axes", shared_axes}};
}

PReLU::PReLU(PReLUOptions options) : StockLayer(std::move(options)) { set_supports_masking(true); }

void PReLU::on_build(const InputSpecs& inputs) {
  const TensorSpec& input = inputs.only();
  const Ints shared = axes_in(input, options().shared_axes.value_or(Ints()), "PReLU");
  if (input.shape.rank() == 0 || (!shared.empty() && shared.front() == 0)) {
    fail<ShapeError>("PReLU",
                     "it takes [batch, ...] and shared_axes after the batch, not {} and {}.", input,
                     Shape(shared));
  }
  Ints sizes = input.shape.sizes();
  for (const std::int64_t axis : shared) sizes[axis] = 1;
  alpha_ = add_weight(
      "alpha", Ints(sizes.begin() + 1, sizes.end()),
      {options().alpha_initializer, options().alpha_regularizer, options().alpha_constraint});
}

Nest PReLU::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x = cast(only_input(inputs, arguments), dtype());
  return composed("PReLU", [&] { return relu(x) - alpha_ * relu(-x); });
}

Fields ELUOptions::fields() { return {{"alpha", alpha}}; }

ELU::ELU(ELUOptions options) : StockLayer(std::move(options)) { set_supports_masking(true); }

Nest ELU::call(const Nest& inputs, const CallArguments& arguments) {
  return activations::elu(only_input(inputs, arguments), options().alpha);
}

Fields SoftmaxOptions::fields() { return {{"axis", axis}}; }

Softmax::Softmax(SoftmaxOptions options) : StockLayer(std::move(options)) {
  set_supports_masking(true);
}

Nest Softmax::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  Tensor allowed = take_tensor_argument("Softmax", others, "mask");
  const Tensor& x = only_input(inputs, others);
  const Ints axes = axes_in(x.spec(), options().axis, "Softmax");
  if (axes.empty()) fail<ValueError>("Softmax", "it needs at least one axis.");
  if (const Tensor own = mask_of(x);
      own.defined() && allowed.defined() && own.id() == allowed.id()) {
    // Padded steps keep their class probabilities: a loss could not normalise a row of zeros.
    allowed = axes.front() < own.rank() ? mask_over(own, x, "Softmax") : Tensor();
  } else if (allowed.defined() && is_floating(allowed.dtype())) {
    allowed = allowed > 0.5;
  }
  return composed("Softmax", [&] {
    return axes.size() == 1 ? softmax_where(x, allowed, axes.front())
                            : joint_softmax(x, allowed, axes);
  });
}

}  // namespace tideflow
