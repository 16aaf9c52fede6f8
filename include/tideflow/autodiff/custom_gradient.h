#pragma once

#include <functional>

#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// `x`, as a constant to every gradient.
Tensor stop_gradient(const Tensor& x);

/// What the body of a `custom_gradient` returns.
struct CustomGradient {
  Tensors outputs;
  /// From the gradient of each output to that of each input, followed by that of each of
  /// `variables`: the trainable variables that the body read. Undefined tensors mean no gradient.
  std::function<Tensors(const Tensors& upstream, const Variables& variables)> gradient;
};

/// Runs `body` on `inputs`, and differentiates its outputs by the rule that it returns. Inside a
/// compiled function the rule is traced at once, and becomes part of the graph.
Tensors custom_gradient(const Tensors& inputs,
                        const std::function<CustomGradient(const Tensors& inputs)>& body);

}  // namespace tideflow
