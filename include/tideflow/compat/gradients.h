#pragma once

#include <variant>
#include <vector>

#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/compat/graph.h"

namespace tideflow::v1 {

using GradientSource = std::variant<Tensor, Variable>;

struct GradientsOptions {
  /// The gradient of each target. Undefined or absent ones are all ones.
  Tensors grad_ys{};
  /// Tensors through which no gradient flows further.
  Tensors stop_gradients{};
  Unconnected unconnected_gradients = Unconnected::none;
};

/// Adds to a graph the gradients of the sum of `ys`, one for each of `xs`. It is undefined where
/// `ys` do not depend on the source. Throws StateError for targets from outside a graph or inside
/// its loops.
Tensors gradients(const Tensors& ys, const std::vector<GradientSource>& xs,
                  const GradientsOptions& options = {});

}  // namespace tideflow::v1
