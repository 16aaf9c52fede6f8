#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "tideflow/nn/layer.h"

namespace tideflow::agents {

/// A network of your own: a layer or a model, or a function that makes a new one at each call. An
/// agent needs more than one for targets and twins, and gets those of a layer from its `clone()`.
///
/// It takes a float32 batch of observations. Those of a `Box` keep their shape, and all others are
/// flat. Its last layer has no activation.
class NetworkSource {
 public:
  using Maker = std::function<Ref<Layer>()>;

  /// The agent's default.
  NetworkSource() = default;
  template <std::convertible_to<Ref<Layer>> T>
  NetworkSource(T&& layer) : layer_(std::forward<T>(layer)) {}
  template <std::invocable F>
  NetworkSource(F make) : make_(std::move(make)) {}

  /// At most one of them is set.
  const Ref<Layer>& layer() const { return layer_; }
  const Maker& maker() const { return make_; }

 private:
  Ref<Layer> layer_;
  Maker make_;
};

}  // namespace tideflow::agents
