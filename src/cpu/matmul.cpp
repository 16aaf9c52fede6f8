#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily matmul_kernels() { return {}; }

}  // namespace tideflow::cpu
