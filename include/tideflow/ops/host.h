#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Calls `function` on the data of `arguments`: now or, while tracing, each time that the graph
/// runs, in order with its other effects. No gradient flows through it.
///
/// The sizes of `results` may be unknown. Throws ValueError, led by `name`, if what `function`
/// returns does not fit them.
Tensors host_function(std::string name, std::function<Tensors(const Tensors&)> function,
                      Tensors arguments, std::vector<TensorSpec> results);

}  // namespace tideflow
