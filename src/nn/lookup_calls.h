// The host functions of the lookup layers, which saved graphs call too.
#pragma once

#include <cstdint>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// int64[..., length] to [..., depth]. Indices outside [0, depth) are left out.
Tensor count_indices(const Tensor& indices, std::int64_t depth);
/// Throws ValueError, naming the first token for which `is_known` is false.
void require_known_tokens(const Tensor& tokens, const Tensor& is_known);

}  // namespace tideflow
