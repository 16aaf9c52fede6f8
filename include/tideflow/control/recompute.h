#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/nest_conversion.h"

namespace tideflow {

/// Returns `body()`, but keeps for the gradient only the tensors that it takes from outside. The
/// gradient computes the rest again, with the same random draws and variable values, and repeats no
/// assignment or summary. Results and gradients are those of a plain call.
///
/// Under a tape the body is traced, even eagerly, so it cannot ask for a tensor's data.
Nest call_and_recompute(const std::function<Nest()>& body);

/// `function`, trading time for memory in that way. It may take anything, and return anything that
/// `to_nest` takes. A sequence of n steps, run as √n recomputed loops, needs memory for 2√n steps.
///
///     const auto block = tf::recompute_grad([&](const tf::Tensor& x) { return x + mlp(x); });
template <class Callable>
auto recompute_grad(Callable function) {
  return [function = std::move(function)](const auto&... arguments) {
    using Result = std::decay_t<decltype(function(arguments...))>;
    return from_nest<Result>(call_and_recompute([&] { return to_nest(function(arguments...)); }));
  };
}

}  // namespace tideflow
