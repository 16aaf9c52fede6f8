#pragma once

#include <optional>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// `gather(params, ids)`, with each row scaled down to `max_norm` if it is longer. The gradient is
/// sparse. An id outside the table throws IndexError.
Tensor embedding_lookup(const Tensor& params, const Tensor& ids,
                        const std::optional<double>& max_norm = {});

}  // namespace tideflow
