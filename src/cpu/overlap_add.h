#pragma once

#include <cstdint>

#include "cpu/kernels.h"
#include "graph/windows.h"

namespace tideflow::cpu {

/// A transposed convolution with one group, for results with too few channels to fill a vector.
/// Each input pixel of `inputs` channels, times the filters, gives a whole window of the result,
/// and these windows are added up.
Kernel bind_overlap_add(DType dtype, const graph::Windows& windows, std::int64_t inputs);

}  // namespace tideflow::cpu
