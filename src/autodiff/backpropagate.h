// The one reverse-mode transform. It runs gradient rules, which are ordinary ops, so it serves
// eager code and traces alike, and its own work can be differentiated again.
#pragma once

#include <memory>
#include <vector>

#include "runtime/backward.h"

namespace tideflow {

using Records = std::vector<std::shared_ptr<const Record>>;

/// A tensor, and the gradient that arrives at it from outside.
struct Seed {
  Tensor target;
  Tensor gradient;
};

/// The gradient of each source, undefined where no seed reaches it. `records` are in program order,
/// and each is released as soon as it has been used.
Tensors backpropagate(Records records, const std::vector<Seed>& seeds, const Tensors& sources);

}  // namespace tideflow
