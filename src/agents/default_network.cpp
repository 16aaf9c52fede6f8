#include "agents/default_network.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "agents/space_impl.h"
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

bool is_bytes(const Space& leaf) {
  return leaf.kind() == Space::Kind::box && leaf.spec().dtype == uint8;
}

/// A stack of frames has its channels first.
bool has_channels_first(const Shape& image) { return image[0] < kSmallestImage; }

bool is_image(const Space& space) {
  if (!is_bytes(space) || space.spec().shape.rank() != 3) return false;
  const Shape& shape = space.spec().shape;
  return std::min(shape[1], shape[has_channels_first(shape) ? 2 : 0]) >= kSmallestImage;
}

Tensor scales_for(const Space& space) {
  const std::vector<Space> leaves = space.leaves();
  if (std::ranges::none_of(leaves, is_bytes)) return {};
  std::vector<float> scales;
  for (const Space& leaf : leaves) {
    const double top = is_bytes(leaf) ? std::max(std::ranges::max(leaf.impl().high), 1.0) : 1;
    scales.insert(scales.end(), leaf.flat_size(), static_cast<float>(1 / top));
  }
  return leaves.size() == 1 ? Tensor(scales[0]) : constant(scales);
}

}  // namespace

DefaultNetwork::DefaultNetwork(NetworkDesign design)
    : design_(std::move(design)), scales_(scales_for(design_.observations)) {
  if (is_image(design_.observations)) {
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
  if (scales_.defined()) parts[0] *= scales_;
  if (!convolutions_.empty() && has_channels_first(design_.observations.spec().shape)) {
    parts[0] = transpose(parts[0], {0, 2, 3, 1});
  }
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
