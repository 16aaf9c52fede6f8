#include "tideflow/nn/merging.h"

#include <algorithm>
#include <numeric>

#include "nn/masking.h"
#include "runtime/apply.h"
#include "tideflow/nn/axes_option.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

using MergeOp = Tensor (*)(const Tensor&, const Tensor&);

/// Strings stay as they are, for the op to refuse the mixture.
Tensors in_widest_dtype(Tensors inputs) {
  for (const DType widest : {float64, float32, int64, int32, uint8}) {
    const auto has_it = [&](const Tensor& x) { return x.dtype() == widest; };
    if (std::none_of(inputs.begin(), inputs.end(), has_it)) continue;
    for (Tensor& x : inputs) {
      if (!has_it(x) && x.dtype() != DType::string) x = with_mask(cast(x, widest), mask_of(x));
    }
    break;
  }
  return inputs;
}

Tensors in_highest_rank(Tensors inputs) {
  int highest = 0;
  for (const Tensor& x : inputs) highest = std::max(highest, x.rank());
  for (Tensor& x : inputs) {
    while (x.rank() > 0 && x.rank() < highest) x = expand_dims(x, 1);
  }
  return inputs;
}

Tensor merged_by(MergeOp op, const Tensors& inputs) {
  return std::accumulate(inputs.begin() + 1, inputs.end(), inputs.front(), op);
}

void require_two_to_merge(const Tensors& inputs) {
  if (inputs.size() == 2) return;
  throw ValueError(fmt::format("it takes exactly 2 inputs, but was given {}.", inputs.size()));
}

/// The mask of `x`, shaped to broadcast to it. Undefined if it has none.
Tensor real_elements(const Tensor& x) {
  const Tensor mask = mask_of(x);
  return mask.defined() ? with_trailing_axes(mask, x.rank()) : Tensor();
}

/// For the maximum and the minimum, which are unchanged if one operand stands in for the other.
Tensor extreme_of_real(MergeOp op, const Tensors& inputs) {
  Tensor result = inputs.front();
  Tensor result_is_real = real_elements(result);
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const Tensor is_real = real_elements(inputs[i]);
    const Tensor x = is_real.defined() ? where(is_real, inputs[i], result) : inputs[i];
    if (result_is_real.defined()) {
      result = where(result_is_real, result, x);
      result_is_real = is_real.defined() ? result_is_real | is_real : Tensor();
    }
    result = op(result, x);
  }
  return result;
}

/// Which positions along all axes of `x` but the last hold data.
Tensor real_steps(const Tensor& x, const Nest& mask) {
  Dims steps = dims(x);
  steps.pop_back();
  if (mask.is_none()) return ones(steps, boolean);
  return mask.tensor().rank() == x.rank() ? reduce_any(mask, -1) : mask.tensor();
}

}  // namespace

Nest Merge::call(const Nest& inputs, const CallArguments& arguments) {
  reject_named(arguments);
  const std::vector<Nest>& items = inputs.items();
  const auto is_tensor = [](const Nest& item) { return item.kind() == Nest::Kind::tensor; };
  if (inputs.kind() != Nest::Kind::list || items.empty() ||
      !std::all_of(items.begin(), items.end(), is_tensor)) {
    fail<ValueError>(class_name(), "it takes a list of tensors, but was given {}.",
                     to_string(inputs));
  }
  try {
    return merge(in_widest_dtype(inputs.flatten()));
  } catch (Error& error) {
    // Not `composed`, which would look up the name at every call.
    attribute(error, class_name());
    throw;
  }
}

Nest Merge::compute_mask(const Nest& inputs, const Nest& mask) const {
  const Tensors masks = mask.flatten();
  if (masks.empty() || masks.size() != inputs.items().size()) return {};
  return merged_by(logical_or, in_highest_rank(masks));
}

Tensor Add::merge(const Tensors& inputs) const {
  return merged_by(tideflow::add, in_highest_rank(inputs));
}

Tensor Subtract::merge(const Tensors& inputs) const {
  require_two_to_merge(inputs);
  return merged_by(subtract, in_highest_rank(inputs));
}

Tensor Multiply::merge(const Tensors& inputs) const {
  Tensors factors = in_highest_rank(inputs);
  Tensors masks;
  for (Tensor& x : factors) {
    if (!mask_of(x).defined()) continue;
    masks.push_back(real_elements(x));
    x = where(masks.back(), x, 1);
  }
  const Tensor product = merged_by(multiply, factors);
  return masks.size() < factors.size() ? product : where(merged_by(logical_or, masks), product, 0);
}

Tensor Average::merge(const Tensors& inputs) const {
  const Tensor sum = merged_by(tideflow::add, in_highest_rank(inputs));
  return (is_floating(sum.dtype()) ? sum : cast(sum, dtype())) / inputs.size();
}

Tensor Maximum::merge(const Tensors& inputs) const {
  return extreme_of_real(maximum, in_highest_rank(inputs));
}

Tensor Minimum::merge(const Tensors& inputs) const {
  return extreme_of_real(minimum, in_highest_rank(inputs));
}

Fields ConcatenateOptions::fields() { return {{"axis", axis}}; }

Tensor Concatenate::merge(const Tensors& inputs) const { return concat(inputs, options().axis); }

Nest Concatenate::compute_mask(const Nest& inputs, const Nest& mask) const {
  if (mask.flatten().empty()) return {};
  Tensors steps;
  for (std::size_t i = 0; i < inputs.items().size(); ++i) {
    steps.push_back(real_steps(inputs.at(i), mask.at(i)));
  }
  const int rank = inputs.at(0).tensor().rank();
  const int axis = normalize_axis(options().axis, rank);
  return axis == rank - 1 ? merged_by(logical_or, steps) : concat(steps, axis);
}

Fields DotOptions::fields() { return {required("axes", axes), {"normalize", normalize}}; }

Dot::Dot(DotOptions options) : StockLayer(std::move(options)) {
  const std::size_t count = this->options().axes.list().value_or(Ints()).size();
  if (count == 1 || count == 2) return;
  fail<ValueError>("Dot", "axes must be one axis, or one for each input, but is {}.",
                   to_string(to_option(this->options().axes)));
}

Tensor Dot::merge(const Tensors& inputs) const {
  require_two_to_merge(inputs);
  const Ints axes = options().axes.list().value_or(Ints{-1});
  const auto operand = [&](const Tensor& x, std::int64_t axis) {
    constexpr double kLeastSquaredLength = 1e-14;
    return options().normalize ? l2_normalize(x, axis, kLeastSquaredLength) : x;
  };
  return batch_dot(operand(inputs[0], axes.front()), operand(inputs[1], axes.back()), axes.front(),
                   axes.back());
}

Tensor batch_dot(const Tensor& x, const Tensor& y, std::int64_t x_axis, std::int64_t y_axis) {
  return composed("batch_dot", [&] {
    if (normalize_axis(x_axis, x.rank()) == 0 || normalize_axis(y_axis, y.rank()) == 0 ||
        !Shape{x.shape()[0], x.shape()[x_axis]}.is_compatible_with(
            {y.shape()[0], y.shape()[y_axis]})) {
      throw ShapeError(
          fmt::format("cannot pair axis {} of {} with axis {} of {}. They must come after the "
                      "batch, and both they and the batches must have equal sizes.",
                      x_axis, x.spec(), y_axis, y.spec()));
    }
    const Tensor left = move_axis(x, x_axis, -1);
    const Tensor right = move_axis(y, y_axis, 1);
    const Dims left_sizes = dims(left);
    const Dims right_sizes = dims(right);
    const std::vector rows(left_sizes.begin() + 1, left_sizes.end() - 1);
    const std::vector columns(right_sizes.begin() + 2, right_sizes.end());
    const Tensor product =
        matmul(reshape(left, {left_sizes.front(), element_count(rows), left_sizes.back()}),
               reshape(right, {right_sizes[0], right_sizes[1], element_count(columns)}));
    Dims sizes = {dim(product, 0)};
    sizes.insert(sizes.end(), rows.begin(), rows.end());
    sizes.insert(sizes.end(), columns.begin(), columns.end());
    if (sizes.size() == 1) sizes.emplace_back(1);
    return reshape(product, sizes);
  });
}

}  // namespace tideflow
