#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily elementwise_kernels() { return {}; }

}  // namespace tideflow::cpu
