// What the seeds of the model targets are saved from. Each is small, so that a random change often
// hits the op or the layer that it is there for.
#pragma once

#include <functional>
#include <vector>

#include "tideflow/train/model.h"

namespace tideflow::testing {

/// They take float32[batch, 4], and together use the ops that have attributes or trust their
/// inputs.
std::vector<std::function<Tensor(const Tensor&)>> small_programs();

/// They are built, and give [batch, 2].
std::vector<Ref<Model>> small_models();

}  // namespace tideflow::testing
