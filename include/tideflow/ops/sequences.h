#pragma once

#include <cstdint>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

struct ReverseSequenceOptions {
  std::int64_t seq_axis = 1;
  std::int64_t batch_axis = 0;
};

/// Reverses the first `lengths[i]` steps of row i, and leaves the padding after them in place.
/// Throws ValueError for a length that is negative or above the number of steps.
Tensor reverse_sequence(const Tensor& x, const Tensor& lengths,
                        const ReverseSequenceOptions& options = {});

}  // namespace tideflow
