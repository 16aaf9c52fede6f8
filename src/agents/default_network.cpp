#include "agents/default_network.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tideflow/nn/convolutions.h"
#include "tideflow/nn/dense.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::agents {
namespace {

struct ConvolutionSizes {
  std::int64_t filters;
  std::int64_t kernel;
  std::int64_t stride;
};
constexpr std::array<ConvolutionSizes, 3> kConvolutions = {{{32, 8, 4}, {64, 4, 2}, {64, 3, 1}}};
/// They leave one pixel of this.
constexpr std::int64_t kSmallestImage = 36;

bool is_image(const TensorSpec& spec) {
  return spec.dtype == uint8 && spec.shape.rank() == 3 &&
         std::min(spec.shape[0], spec.shape[1]) >= kSmallestImage;
}

}  // namespace

DefaultNetwork::DefaultNetwork(NetworkDesign design) : design_(std::move(design)) {
  if (is_image(design_.observation)) {
    for (const auto [filters, kernel, stride] : kConvolutions) {
      convolutions_.push_back(&add(fmt::format("convolutions/{}", convolutions_.size()),
                                   Conv2D({.filters = filters,
                                           .kernel_size = kernel,
                                           .strides = stride,
                                           .activation = "relu"})));
    }
  }
  const auto append = [&](DenseOptions options) {
    layers_.push_back(&add(fmt::format("layers/{}", layers_.size()), Dense(std::move(options))));
  };
  for (const std::int64_t units : design_.hidden_units) {
    append({.units = units, .activation = design_.activation});
  }
  DenseOptions head{.units = design_.outputs + (design_.head == Head::q_values ? 1 : 0)};
  if (design_.head == Head::policy)
    head.kernel_initializer = initializers::random_uniform(-3e-3, 3e-3);
  append(std::move(head));
}

Nest DefaultNetwork::call(const Nest& inputs, const CallArguments& /*arguments*/) {
  Tensors parts = inputs.flatten();
  if (design_.observation.dtype == uint8) parts[0] = parts[0] / 255;
  for (Layer* convolution : convolutions_) parts[0] = (*convolution)(parts[0]);
  parts[0] = as_rows(parts[0]);
  Tensor x = parts.size() > 1 ? concat(parts, 1) : parts[0];
  for (Layer* layer : layers_) x = (*layer)(x);
  if (design_.head != Head::q_values) return x;
  const Tensors value_and_advantages = split(x, {1, design_.outputs}, 1);
  const Tensor& advantages = value_and_advantages[1];
  return value_and_advantages[0] + advantages - reduce_mean(advantages, 1, /*keepdims=*/true);
}

Tensor as_rows(const Tensor& batch) {
  const Shape example = Ints(batch.shape().begin() + 1, batch.shape().end());
  return reshape(batch, {dim(batch, 0), example.size()});
}

}  // namespace tideflow::agents
