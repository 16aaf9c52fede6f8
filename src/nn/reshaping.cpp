#include "tideflow/nn/reshaping.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "ops/rows.h"
#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Identity::Identity(LayerOptions options) : StockLayer(std::move(options)) {
  set_supports_masking(true);
}

Nest Identity::call(const Nest& inputs, const CallArguments& arguments) {
  reject_named(arguments);
  return inputs;
}

Fields ReshapeOptions::fields() { return {required("target_shape", target_shape)}; }

Reshape::Reshape(ReshapeOptions options) : StockLayer(std::move(options)) {
  const Ints& target = this->options().target_shape;
  const auto is_bad = [](std::int64_t size) { return size < 1 && size != -1; };
  if (std::any_of(target.begin(), target.end(), is_bad) ||
      std::count(target.begin(), target.end(), -1) > 1) {
    fail<ValueError>("Reshape", "target_shape takes positive sizes and at most one -1, not [{}].",
                     fmt::join(target, ", "));
  }
}

Nest Reshape::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (x.rank() == 0) fail<ShapeError>("Reshape", "it takes [batch, ...], but was given a scalar.");
  const Ints& target = options().target_shape;
  const Dim elements = element_count(row_dims(x));

  // The -1 is resolved here, because an empty batch would leave it open.
  Ints fixed = target;
  const bool has_rest = std::erase(fixed, -1) > 0;
  const std::int64_t fixed_elements = Shape(fixed).size();
  if (elements.is_known() &&
      (has_rest ? elements.value() % fixed_elements != 0 : elements.value() != fixed_elements)) {
    fail<ShapeError>("Reshape",
                     "each example of {} has {} elements, which do not fit target_shape [{}]. It "
                     "leaves out the batch.",
                     x.spec(), elements.value(), fmt::join(target, ", "));
  }
  Dims sizes = {dim(x, 0)};
  for (const std::int64_t size : target) {
    sizes.push_back(size == -1 ? elements / Dim(fixed_elements) : Dim(size));
  }
  return reshape(x, sizes);
}

Fields PermuteOptions::fields() { return {required("dims", dims)}; }

Permute::Permute(PermuteOptions options) : StockLayer(std::move(options)) {
  const Ints& order = this->options().dims;
  Ints axes(order.size());
  std::iota(axes.begin(), axes.end(), 1);
  if (!std::is_permutation(order.begin(), order.end(), axes.begin())) {
    fail<ValueError>("Permute", "dims must hold each of 1 to {} once, but is [{}].", order.size(),
                     fmt::join(order, ", "));
  }
}

Nest Permute::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  Ints order = options().dims;
  if (x.rank() != std::ssize(order) + 1) {
    fail<ShapeError>("Permute", "it takes a batch axis and {} more, but was given {}.",
                     order.size(), x.spec());
  }
  order.insert(order.begin(), 0);
  return transpose(x, order);
}

Fields RepeatVectorOptions::fields() { return {required("n", n)}; }

RepeatVector::RepeatVector(RepeatVectorOptions options) : StockLayer(std::move(options)) {
  require_count("RepeatVector", "n", this->options().n);
}

Nest RepeatVector::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  if (x.rank() != 2) {
    fail<ShapeError>("RepeatVector", "it takes [batch, features], but was given {}.", x.spec());
  }
  return broadcast_to(expand_dims(x, 1), {dim(x, 0), options().n, dim(x, 1)});
}

}  // namespace tideflow
