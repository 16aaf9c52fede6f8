// Kernels that carry a running total along one axis.
#pragma once

#include "cpu/kernels.h"

namespace tideflow::cpu {

Kernel bind_cumsum(const KernelSpec& spec);
Kernel bind_cumprod(const KernelSpec& spec);
Kernel bind_linear_recurrence(const KernelSpec& spec);

}  // namespace tideflow::cpu
