#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily fused_kernels() { return {}; }

}  // namespace tideflow::cpu
