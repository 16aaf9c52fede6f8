// The result of a softmax or a sigmoid remembers its argument, from which a cross-entropy is both
// cheaper and exact where the probability rounds to 0 or 1.
#pragma once

#include <string_view>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// The same tensor, which an op has just made from `logits`.
Tensor with_logits(const Tensor& probabilities, const Tensor& logits);

/// Undefined unless `probabilities` came straight from the op of this name.
Tensor logits_behind(const Tensor& probabilities, std::string_view op);

/// Warns once if a value lies outside [0, 1], unless a softmax or a sigmoid rules that out.
void expect_probabilities(const Tensor& values, std::string_view warning);

}  // namespace tideflow
