#pragma once

#include <functional>

#include "tideflow/runtime/variable.h"

namespace tideflow {

/// While it is set, optimizers on this thread add what it gives to each variable's gradient. That
/// penalises weights without knowing how a model's step computes its loss.
using GradientTerm = std::function<Tensor(const Variable&)>;

inline GradientTerm& gradient_term() {
  thread_local GradientTerm term;
  return term;
}

}  // namespace tideflow
